# CPU and memory requests for the workloads of one namespace, renewed daily.
apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  name: requests
spec:
  type: Resource
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 86400
  resourceSelectors:
    - kind: Deployment
      apiVersion: apps/v1
    - kind: StatefulSet
      apiVersion: apps/v1
    - kind: DaemonSet
      apiVersion: apps/v1
    - kind: CronJob
      apiVersion: batch/v1
