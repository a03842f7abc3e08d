apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: jr2-postgres
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 10Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: jr2-postgres
spec:
  selector: { app.kubernetes.io/name: postgres }
  ports: [{ name: postgres, port: 5432 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: jr2-postgres
spec:
  serviceName: jr2-postgres
  podManagementPolicy: Parallel # Else a pod that never got ready would never be replaced.
  selector:
    matchLabels: { app.kubernetes.io/name: postgres }
  template:
    metadata:
      labels: { app.kubernetes.io/name: postgres }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: main
          image: postgres:17
          args: [postgres, -c, listen_addresses=0.0.0.0, -c, max_connections=300]
          env:
            - { name: PGDATA, value: /var/lib/postgresql/data/jr2 }
            - { name: POSTGRES_USER, value: jr2 }
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: jr2-postgres, key: value } }
          ports: [{ name: postgres, containerPort: 5432 }]
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          readinessProbe: { tcpSocket: { port: postgres }, periodSeconds: 5 }
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql/data }
            - { name: socket, mountPath: /var/run/postgresql }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: jr2-postgres } }
        - { name: socket, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
