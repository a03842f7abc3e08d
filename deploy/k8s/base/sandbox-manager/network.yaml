apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: sandbox-manager }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [runhost] }]
        - podSelector:
            matchExpressions: [{ key: jr2.dev/sandbox, operator: Exists }]
      ports: [{ port: 8081 }]
  egress:
    - to:
        - podSelector:
            matchExpressions: [{ key: jr2.dev/sandbox, operator: Exists }]
      ports: [{ port: 15080 }]
    # The Kubernetes API, at its usual ports. Under Cilium no ipBlock matches it.
    - ports: [{ port: 443 }, { port: 6443 }, { port: 8443 }]
