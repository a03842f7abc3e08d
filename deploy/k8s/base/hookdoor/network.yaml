apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: hookdoor }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [envoy] }]
      ports: [{ port: 8080 }]
  egress:
    - to:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [runhost, effector] }]
      ports: [{ port: 8081 }]
