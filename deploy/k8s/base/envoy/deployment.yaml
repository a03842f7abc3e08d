apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2
spec:
  template:
    spec:
      containers:
        - name: main
          image: envoyproxy/envoy:v1.40.0
          command: [envoy, --config-path, /etc/jr2/envoy.yaml, --disable-hot-restart, --concurrency, "2", --log-level, warn]
          env: null
          ports:
            - { name: public, containerPort: 8080 }
          # Envoy ends at once on SIGTERM. So it first asks its clients to connect anew, and gives them time to.
          lifecycle:
            preStop:
              exec:
                command:
                  - bash
                  - -c
                  - |
                    exec 3<>"/dev/tcp/$HOSTNAME/8081" &&
                      printf 'POST /drain HTTP/1.1\r\nHost: envoy\r\nContent-Length: 0\r\n\r\n' >&3
                    sleep 30
          volumeMounts:
            - { name: admin, mountPath: /run/envoy }
      volumes:
        - { name: config, secret: { secretName: jr2-envoy } }
        - { name: admin, emptyDir: {} }
