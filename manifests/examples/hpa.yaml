# Autoscaler settings alone, for one Deployment, computed once.
apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  name: storefront
spec:
  type: HPA
  completionStrategy:
    completionStrategyType: Once
  resourceSelectors:
    - kind: Deployment
      apiVersion: apps/v1
      name: storefront
  config:
    ehpa.min-cpu-usage-threshold: "1"
    ehpa.default-min-replicas: "3"
