apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    spec:
      containers:
        - name: main
          image: jr2.invalid/runhost
          command: [/runhost, "--listen=:8080", "--internal=:8081", --drain-timeout=45s]
          ports:
            - { name: public, containerPort: 8080 }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
      volumes:
        - { name: config, secret: { secretName: jr2-runhost } }
