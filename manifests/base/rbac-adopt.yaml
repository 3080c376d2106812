# Every write to something that is not the operator's own, so that the read-only overlay can drop them all.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sizewright-adopt
rules:
  # For the annotations. RBAC cannot narrow `patch` to those.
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
  # For the VPAs that name sizewright as their recommender.
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers/status]
    verbs: [patch]
  # For `adoptionType: Auto`.
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [autoscaling.crane.io]
    resources: [effectivehorizontalpodautoscalers]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sizewright-adopt
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sizewright-adopt
subjects:
  - kind: ServiceAccount
    name: sizewright
    namespace: crane-system
