# A replica count for each Deployment labelled tier=web, and an autoscaler where its load varies enough.
apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  name: web
spec:
  type: Replicas
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 86400
  resourceSelectors:
    - kind: Deployment
      apiVersion: apps/v1
      labelSelector:
        matchLabels:
          tier: web
  config:
    # By default, a workload that peaks under 10 cores gets no autoscaler.
    replicas.min-cpu-usage-threshold: "1"
