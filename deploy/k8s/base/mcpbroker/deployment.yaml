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
          image: jr2.invalid/mcpbroker
          command: [/mcpbroker, "--internal=:8081"]
      volumes:
        - { name: config, secret: { secretName: jr2-mcpbroker } }
