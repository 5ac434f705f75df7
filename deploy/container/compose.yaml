# The server, a trainer and PostgreSQL on one machine. In a file .env beside this one, set
#   WELDLOOP_URL=https://HOST:8443     where cells reach this machine
#   POSTGRES_PASSWORD=...
# Then: docker compose up -d && docker compose exec server weldloop doctor
name: weldloop

x-weldloop: &weldloop
  image: weldloop
  build: { context: ../.., dockerfile: deploy/container/Dockerfile, target: cloud }
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["keys:/var/lib/weldloop"]
  environment:
    WELDLOOP_DATABASE: postgresql://weldloop@database/weldloop
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    WELDLOOP_SERVER_URL: ${WELDLOOP_URL:?set it in .env}

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: weldloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, --host=127.0.0.1, --username=weldloop], interval: 5s }

  server:
    <<: *weldloop
    ports: ["8443:8443"]
    depends_on: { database: { condition: service_healthy } }

  trainer:
    <<: *weldloop
    command: [weldloop-trainer]
    depends_on: [server]

volumes:
  database:
  keys:
