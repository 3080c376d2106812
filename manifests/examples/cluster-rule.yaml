# Requests for all namespaces but Kubernetes' own. Each Recommendation lies beside its workload.
apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  name: fleet
spec:
  runInterval: 1d
  namespaceSelector:
    any: true
    excludeNames: [kube-*]
  resourceSelectors:
    - kind: Deployment
      apiVersion: apps/v1
    - kind: StatefulSet
      apiVersion: apps/v1
  recommenders:
    - name: Resource
