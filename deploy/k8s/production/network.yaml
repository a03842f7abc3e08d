# These servers may be anywhere, so only their ports are named. Patch in their addresses to narrow that.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-to-postgres
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: jr2 }
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [runhost] }]
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 5432 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-to-redis
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: jr2 }
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [authn, hookdoor, runhost, console-api] }]
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 6379 }, { port: 6380 }]
