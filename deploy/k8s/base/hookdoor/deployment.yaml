apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    spec:
      containers:
        - name: main
          image: jr2.invalid/hookdoor
          command: [/hookdoor, "--listen=:8080", "--internal=:8081", --drain-timeout=45s]
          ports:
            - { name: public, containerPort: 8080 }
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 768Mi }
      volumes:
        - { name: config, secret: { secretName: jr2-hookdoor } }
