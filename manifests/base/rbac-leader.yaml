apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sizewright-leader
  namespace: crane-system
rules:
  # Not narrowed by name, since each shard has a Lease of its own.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sizewright-leader
  namespace: crane-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sizewright-leader
subjects:
  - kind: ServiceAccount
    name: sizewright
    namespace: crane-system
