# Nothing passes but DNS, and what another policy allows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: jr2 }
  policyTypes: [Ingress, Egress]
  ingress:
    # Prometheus, once you have given its namespace this label.
    - from:
        - namespaceSelector:
            matchLabels: { jr2.dev/metrics: allowed }
      ports: [{ port: 8081 }]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
# Issuers, the fence, models, MCP servers and git hosts. A policy cannot name a host, so each service holds to its own list.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-to-outside
spec:
  podSelector:
    matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [authn, effector, harness, mcpbroker, sandbox-manager] }]
    matchLabels: { app.kubernetes.io/part-of: jr2 }
  policyTypes: [Egress]
  egress:
    - to:
        # Clouds hand out a machine's credentials at these addresses.
        - ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] }
        - ipBlock: { cidr: "::/0", except: ["fe80::/10", "fd00:ec2::/32"] }
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/part-of, operator: NotIn, values: [jr2] }
              - { key: jr2.dev/sandbox, operator: DoesNotExist }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-to-collector
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/part-of: jr2 }
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 4317 }, { port: 4318 }]
