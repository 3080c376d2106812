# What no Role can grant, so an install in one namespace goes without.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sizewright-cluster
rules:
  - apiGroups: [analysis.crane.io]
    resources: [recommendationrules]
    verbs: [get, list, watch]
  - apiGroups: [analysis.crane.io]
    resources: [recommendationrules/status]
    verbs: [patch]
  # To see a namespace come into a rule between its runs, or get new keys.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [watch]
  # For the idle recommenders.
  - apiGroups: [""]
    resources: [persistentvolumes, services]
    verbs: [list]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # For the bill.
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
  # A CRD says where a custom workload keeps its replicas and its selector.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  # For Admissible and Schedulable.
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sizewright-cluster
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sizewright-cluster
subjects:
  - kind: ServiceAccount
    name: sizewright
    namespace: crane-system
