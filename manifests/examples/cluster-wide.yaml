# In crane-system, an Analytics reaches every namespace. Its Recommendations are kept in crane-system.
apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  name: cluster
  namespace: crane-system
spec:
  type: Resource
  namespaceSelector:
    excludeNames: [kube-*]
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 86400
  resourceSelectors:
    - kind: Deployment
      apiVersion: apps/v1
    - kind: StatefulSet
      apiVersion: apps/v1
