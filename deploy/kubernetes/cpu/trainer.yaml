# Trainers take jobs from the database. One that is stopped puts its job back.
apiVersion: apps/v1
kind: Deployment
metadata: { name: weldloop-trainer }
spec:
  replicas: 2
  selector: { matchLabels: { app: weldloop-trainer } }
  template:
    metadata: { labels: { app: weldloop-trainer } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 901
        fsGroup: 901
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: trainer
          image: weldloop
          command: [weldloop-trainer]
          envFrom: [{ configMapRef: { name: weldloop } }, { secretRef: { name: weldloop-database } }]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources: { requests: { cpu: "2", memory: 2Gi }, limits: { memory: 8Gi } }
          volumeMounts:
            - { name: keys, mountPath: /keys, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: keys, secret: { secretName: weldloop-keys, defaultMode: 0440 } }
        - { name: scratch, emptyDir: {} }
