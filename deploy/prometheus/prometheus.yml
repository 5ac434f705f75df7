# The token is a viewer's: jq -r .token viewer.json > weldloop.token
rule_files: [alerts.yml]
scrape_configs:
  - job_name: weldloop
    scheme: https
    tls_config: { ca_file: authority.crt }
    authorization: { credentials_file: weldloop.token }
    static_configs: [{ targets: ["weldloop.example:8443"] }]
