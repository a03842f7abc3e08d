apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  # There is no `replicas`: the autoscaler owns it.
  strategy:
    rollingUpdate: { maxSurge: 100%, maxUnavailable: 0 }
  # Callers find a new pod through DNS, which may cache for 30 s. The old pod stays until they have.
  minReadySeconds: 35
  revisionHistoryLimit: 3
  template:
    spec:
      serviceAccountName: jr2
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - { topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {} } }
        - { topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: { matchLabels: {} } }
      containers:
        - name: main
          ports:
            - { name: internal, containerPort: 8081 }
          envFrom:
            - configMapRef: { name: jr2-telemetry }
          env:
            - name: GOMEMLIMIT
              valueFrom: { resourceFieldRef: { resource: limits.memory } }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 512Mi }
          # runhost opens its ports only once Postgres answers and is migrated.
          startupProbe:
            httpGet: { path: /healthz, port: internal }
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: { path: /readyz, port: internal }
            periodSeconds: 5
            timeoutSeconds: 3
          # Patient, since a restart of a busy effector makes its Effects unknown.
          livenessProbe:
            httpGet: { path: /healthz, port: internal }
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/jr2, readOnly: true }
      volumes:
        # config.json is in the Secret too, so that a fence and its secrets change together.
        - name: config
          secret: { defaultMode: 288 } # 0440
