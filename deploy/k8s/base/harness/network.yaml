apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: harness }
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [runhost, mcpbroker] }]
      ports: [{ port: 8081 }]
    - to:
        - podSelector:
            matchExpressions: [{ key: jr2.dev/sandbox, operator: Exists }]
      ports: [{ port: 15080 }]
