# The same as ../cpu, with one trainer on a GPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cpu]
patches:
  - target: { kind: Deployment, name: weldloop-trainer }
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: weldloop-trainer }
      spec:
        replicas: 1
        strategy: { type: Recreate }
        template:
          spec:
            tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
            containers:
              - name: trainer
                image: registry.example/weldloop-cuda:0.1.0
                resources: { limits: { nvidia.com/gpu: 1 } }
