# Servers share no state but the database and the keys. Each has a small volume only so that it keeps its
# admin's token, and does not make a new one at each start.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: weldloop-server }
spec:
  replicas: 2
  serviceName: weldloop
  selector: { matchLabels: { app: weldloop-server } }
  template:
    metadata: { labels: { app: weldloop-server } }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: { app: weldloop-server } }
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 901
        fsGroup: 901
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: server
          image: weldloop
          command: [weldloop-server]
          envFrom: [{ configMapRef: { name: weldloop } }, { secretRef: { name: weldloop-database } }]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          ports: [{ name: https, containerPort: 8443 }]
          startupProbe: { httpGet: { scheme: HTTPS, port: https, path: /healthz }, failureThreshold: 30 }
          livenessProbe: { httpGet: { scheme: HTTPS, port: https, path: /healthz }, timeoutSeconds: 10, failureThreshold: 6 }
          readinessProbe: { httpGet: { scheme: HTTPS, port: https, path: /readyz }, timeoutSeconds: 5 }
          resources: { requests: { cpu: 500m, memory: 256Mi }, limits: { memory: 2Gi } }
          volumeMounts:
            - { name: keys, mountPath: /keys, readOnly: true }
            - { name: data, mountPath: /var/lib/weldloop }
      volumes: [{ name: keys, secret: { secretName: weldloop-keys, defaultMode: 0440 } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
# Agents pin the server's own authority, so nothing in between may end TLS.
apiVersion: v1
kind: Service
metadata: { name: weldloop }
spec:
  type: LoadBalancer
  selector: { app: weldloop-server }
  ports: [{ name: https, port: 8443, targetPort: https }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: weldloop-server }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: weldloop-server } }
