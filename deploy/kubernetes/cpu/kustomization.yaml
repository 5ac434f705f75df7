# Two servers and two trainers, on a PostgreSQL 15 of yours. docs/deployment.md shows how to make the secrets
# weldloop-keys and weldloop-database.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: weldloop
resources: [namespace.yaml, server.yaml, trainer.yaml]
images:
  - { name: weldloop, newName: registry.example/weldloop, newTag: 0.1.0 }
configMapGenerator:
  - name: weldloop
    literals:
      - WELDLOOP_SERVER_URL=https://weldloop.example:8443
      - WELDLOOP_SERVER_KEYS=/keys
      - WELDLOOP_TRAINER_KEYS=/keys
