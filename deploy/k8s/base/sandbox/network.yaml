# A Sandbox's pod lacks the label app.kubernetes.io/part-of, so no other policy of jr2 opens anything for it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jr2-sandbox
spec:
  podSelector:
    matchExpressions: [{ key: jr2.dev/sandbox, operator: Exists }]
  policyTypes: [Ingress, Egress]
  ingress:
    # sandboxd, the Sandbox Effector, and the User Container.
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [runhost] }]
      ports: [{ port: 15080 }, { port: 15082 }, { port: 15083 }]
    - from:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [harness, sandbox-manager] }]
      ports: [{ port: 15080 }]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - podSelector:
            matchExpressions: [{ key: app.kubernetes.io/name, operator: In, values: [sandbox-manager] }]
      ports: [{ port: 8081 }]
    # Under Calico and others an ipBlock matches pods and nodes too, so this leaves out the ranges that
    # clusters use, and the addresses at which clouds hand out a machine's credentials.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16, 198.18.0.0/15, 240.0.0.0/4]
        - ipBlock: { cidr: "2000::/3" }
