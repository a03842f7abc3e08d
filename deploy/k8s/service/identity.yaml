apiVersion: v1
kind: ServiceAccount
metadata:
  name: jr2
automountServiceAccountToken: false
---
# Callers choose a replica themselves, and must still reach one that drains.
apiVersion: v1
kind: Service
metadata:
  name: jr2
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - { name: internal, port: 8081, targetPort: internal }
