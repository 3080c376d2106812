# To analyse another kind, create a ClusterRole with the label below that grants `list` and `watch` on it,
# and `patch` if it should get annotations.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sizewright-aggregated
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        analysis.crane.io/aggregate-to-sizewright: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sizewright-aggregated
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sizewright-aggregated
subjects:
  - kind: ServiceAccount
    name: sizewright
    namespace: crane-system
