apiVersion: v1
kind: Service
metadata:
  name: jr2-redis
spec:
  selector: { app.kubernetes.io/name: redis }
  ports: [{ name: redis, port: 6379 }]
---
# Redis is never the truth, so it has no volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2-redis
spec:
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: redis }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: main
          image: redis:7.2
          command: [redis-server, --bind, 0.0.0.0, --requirepass, $(PASSWORD), --save, "", --maxmemory, 192mb, --maxmemory-policy, allkeys-lru]
          env:
            - name: PASSWORD
              valueFrom: { secretKeyRef: { name: jr2-redis, key: value } }
          ports: [{ name: redis, containerPort: 6379 }]
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 256Mi }
          readinessProbe: { tcpSocket: { port: redis }, periodSeconds: 5 }
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
