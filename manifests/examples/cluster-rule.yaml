# What `sizewright recommend -A` covers, once a day. Each Recommendation lies beside its workload.
apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  name: fleet
spec:
  runInterval: 1d
  namespaceSelector:
    any: true
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: apps/v1, kind: DaemonSet}
    - {apiVersion: batch/v1, kind: CronJob}
  recommenders:
    - name: Resource
      config: {profile: balanced}
