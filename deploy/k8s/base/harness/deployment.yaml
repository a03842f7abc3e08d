apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    spec:
      # Past --drain-timeout, which is past the longest call.
      terminationGracePeriodSeconds: 690
      containers:
        - name: main
          image: jr2.invalid/harness
          command: [/harness, "--internal=:8081"]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
      volumes:
        - { name: config, secret: { secretName: jr2-harness } }
