apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sizewright
rules:
  - apiGroups: [analysis.crane.io]
    resources: [analytics]
    verbs: [get, list, watch]
  - apiGroups: [analysis.crane.io]
    resources: [analytics/status]
    verbs: [patch]
  - apiGroups: [analysis.crane.io]
    resources: [recommendations]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [analysis.crane.io]
    resources: [workloadrecords]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [limitranges, pods]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list, watch]
  # The replicas and the selector of a custom workload.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # With `watch`, applied advice is noticed between runs without listing everything again.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch]
  # A Namespace's annotations set keys, and a claim's access mode says whether pods can be added.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list]
  # For Admissible and Schedulable. Without these, the two are Unknown and the advice still comes.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sizewright
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: sizewright
subjects:
  - kind: ServiceAccount
    name: sizewright
    namespace: crane-system
