apiVersion: v1
kind: Service
metadata:
  name: jr2-envoy
spec:
  type: LoadBalancer
  ports:
    - { port: 80, $patch: delete }
    - { name: https, port: 443, targetPort: public }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jr2-envoy
spec:
  template:
    spec:
      containers:
        - name: main
          volumeMounts:
            - { name: tls, mountPath: /etc/tls, readOnly: true }
      volumes:
        - { name: tls, secret: { secretName: jr2-tls, defaultMode: 288 } } # 0440
