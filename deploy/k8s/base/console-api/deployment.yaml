apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    spec:
      containers:
        - name: main
          image: jr2.invalid/console-api
          command: [/console-api, "--listen=:8080", "--internal=:8081", --drain-timeout=45s]
          ports:
            - { name: public, containerPort: 8080 }
      volumes:
        - { name: config, secret: { secretName: jr2-console-api } }
