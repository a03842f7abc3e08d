apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    spec:
      containers:
        - name: main
          image: jr2.invalid/authn
          command: [/authn, "--listen=:8080", "--internal=:8081", "--grpc=:8082", --drain-timeout=45s]
          ports:
            - { name: public, containerPort: 8080 }
            - { name: grpc, containerPort: 8082 }
      volumes:
        - { name: config, secret: { secretName: jr2-authn } }
