apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: runhost }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [envoy] }]
      ports: [{ port: 8080 }]
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [hookdoor, harness, console-api] }]
      ports: [{ port: 8081 }]
  egress:
    - to:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [effector, sandbox-manager] }]
      ports: [{ port: 8081 }]
    - to:
        - podSelector:
            matchExpressions: [{ key: jr2.dev/sandbox, operator: Exists }]
      ports: [{ port: 15080 }, { port: 15082 }, { port: 15083 }]
