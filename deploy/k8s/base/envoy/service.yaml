# The way in.
apiVersion: v1
kind: Service
metadata:
  name: jr2
spec:
  clusterIP: null
  publishNotReadyAddresses: null
  ports:
    - { port: 8081, $patch: delete }
    - { name: http, port: 80, targetPort: public }
