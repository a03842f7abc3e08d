apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jr2
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  # A Sandbox's own Secret, which goes with its pod. Any other verb would give a Secret's values back.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jr2
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: jr2 }
subjects:
  - { kind: ServiceAccount, name: jr2 }
