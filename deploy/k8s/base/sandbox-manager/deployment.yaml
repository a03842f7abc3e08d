apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: cache,tmp
    spec:
      # It alone calls the Kubernetes API.
      automountServiceAccountToken: true
      # ssh refuses a user who is not in the image's /etc/passwd. This one is nobody.
      securityContext: { runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534 }
      containers:
        - name: main
          image: jr2.invalid/sandbox-manager
          command: [/sandbox-manager, "--internal=:8081", --provider=kubernetes, --state=/var/lib/jr2, --drain-timeout=45s]
          # git takes most of it.
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: cache, mountPath: /var/lib/jr2 }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, secret: { secretName: jr2-sandbox-manager } }
        # Each replica has a repository cache of its own, and a new one fetches again.
        - { name: cache, emptyDir: { sizeLimit: 50Gi } }
        - { name: tmp, emptyDir: { medium: Memory, sizeLimit: 64Mi } }
