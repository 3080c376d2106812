# For writing advice to a workload's annotations. RBAC cannot narrow `patch` to those, so this role
# stands apart: leave it out where every Recommendation has `adoptionType: Status`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sizewright-annotate
rules:
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [patch]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sizewright-annotate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sizewright-annotate
subjects:
  - kind: ServiceAccount
    name: sizewright
    namespace: crane-system
