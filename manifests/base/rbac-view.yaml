# Whoever may view a namespace may read its advice.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sizewright-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [analysis.crane.io]
    resources: [analytics, recommendations, workloadrecords]
    verbs: [get, list, watch]
