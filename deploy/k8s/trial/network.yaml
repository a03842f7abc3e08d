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
    - to:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [postgres] }]
      ports: [{ port: 5432 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-postgres
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: jr2 }
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [postgres] }]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [runhost] }]
      ports: [{ port: 5432 }]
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
    - to:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [redis] }]
      ports: [{ port: 6379 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-redis
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: jr2 }
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [redis] }]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [authn, hookdoor, runhost, console-api] }]
      ports: [{ port: 6379 }]
