apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  creationTimestamp: '2026-12-25T16:54:36Z'
  generation: 1
  name: replicas
  namespace: default
  resourceVersion: '571'
  uid: 29109d27-7022-4721-b8d6-638832f80956
spec:
  completionStrategy:
    completionStrategyType: Once
    periodSeconds: 86400
  config:
    currency: EUR
    mem-limit: request
    min-cpu-usage-threshold: '1'
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: storefront
  type: Replicas
status:
  conditions:
  - lastTransitionTime: '2026-12-25T16:54:37Z'
    message: Analytics is ready
    observedGeneration: 1
    reason: AnalyticsReady
    status: 'True'
    type: Ready
  counts:
    byReason:
      RecommendationReady: 1
    failed: 0
    noAdvice: 0
    ready: 1
    total: 1
  lastUpdateTime: '2026-12-25T16:54:37Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-25T16:54:36Z'
    message: Success
    name: replicas-replicas-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: e9639826-5bf9-4117-b493-47034dac145a
  saving:
    cpuCores: 4.82537
    currency: EUR
    memoryGiB: 4.82537
    monthly: 119.77
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-25T16:54:37Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: replicas
    analysis.crane.io/analytics-type: Replicas
    analysis.crane.io/analytics-uid: 29109d27-7022-4721-b8d6-638832f80956
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: storefront
    analysis.crane.io/recommendation-target-namespace: default
    team: shop
    tier: web
  name: replicas-replicas-f108e4483a
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: replicas
    uid: 29109d27-7022-4721-b8d6-638832f80956
  resourceVersion: '570'
  uid: e9639826-5bf9-4117-b493-47034dac145a
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: storefront
    namespace: default
  type: Replicas
status:
  action: Patch
  conditions:
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: its busiest hour has 4.9 times the CPU of its quietest hour (7.16 and 1.46 cores), and fluctuation-threshold is 1.5
    reason: LoadFluctuates
    status: 'True'
    type: Elastic
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: its CPU usage has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: 15 of 15 pods fit; maxReplicas 35 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-25T16:54:36Z'
    message: Replayed over 14d, the pods were overloaded 0.0% of the time
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  currentInfo: '{"spec":{"replicas":12}}'
  evidence:
    backtest:
      days: 2
      message: Fitted on the 12d before the last 2d, which were then replayed
      replicas:
        autoscaler:
          replicaHours: 344.262
          settings: HPA 2-35 at 62%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 574
          settings: 12 replicas
          timeOverloaded: 0
        replicas:
          replicaHours: 717.5
          settings: 15 replicas
          timeOverloaded: 0
      start: '2026-12-23T17:00:00Z'
    chart:
      load:
        forecast:
          peak: 7.24347
          percents: 89,72,51,33,22,30,48,68,87,98,100,99,89,72,51,33,22,30,48,68,87,98,100,99,89,72,51,33,22,30,48,68,87,98,100,99,89,72,51,33,22,30,48,68,87,98,100,99,89,72,51,33,22,30,48,68,87,98,100,99,89,72,51,33,22,30,48,68,87,98,100,99,89,72,51,33,22,30,48,68,87,98,100,99
          start: '2026-12-25T16:50:00Z'
          stepSeconds: 7200
        podsRan:
          peak: 14
          percents: 86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,100,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86,86
          start: '2026-12-18T16:50:00Z'
          stepSeconds: 7200
        podsReplayed:
          peak: 12
          percents: 92,75,50,34,25,34,42,67,92,92,92,92,92,75,50,34,25,34,42,67,92,92,92,92,92,75,50,34,25,34,42,67,92,92,92,92,92,75,50,34,25,34,42,67,75,92,92,92,92,75,50,34,25,34,42,67,92,100,100,100,92,75,50,34,25,34,42,67,92,92,92,92,92,75,50,34,25,34,42,67,84,100,100,100
          start: '2026-12-18T16:50:00Z'
          stepSeconds: 7200
        presentPodRequestCores: 1
        upper:
          peak: 7.30954
          percents: 89,72,51,33,22,31,48,68,87,97,100,99,89,72,51,33,22,31,48,68,87,98,100,99,89,72,51,33,22,31,48,68,87,98,100,99,89,72,51,33,22,31,48,68,87,98,100,99,89,72,51,33,22,31,48,68,87,98,100,99,89,72,51,33,22,31,48,68,87,98,100,99,89,72,51,33,22,31,48,68,87,98,100,99
          start: '2026-12-25T16:50:00Z'
          stepSeconds: 7200
        usage:
          peak: 7.30834
          percents: 88,72,51,33,22,30,47,67,86,96,100,97,89,71,51,33,22,30,47,67,86,97,100,99,88,71,51,33,22,30,47,67,86,97,100,98,88,72,51,33,22,30,47,68,85,96,100,98,89,71,51,33,22,30,47,68,86,97,100,98,89,71,51,33,22,30,48,68,86,97,100,98,89,72,51,33,22,30,47,68,86,97,100,98
          start: '2026-12-18T16:50:00Z'
          stepSeconds: 7200
    configHash: 03c24715ca
    forecast:
      estimator: fft 32%, daily-profile 23%, shifted-profile 23%, weekly-profile 11%, last-day 11%
      peakCores: 7.24347
      periodSeconds: 86400
      reason: 'A daily cycle: the autocorrelation at one day is 1.00.'
      relativeError: 0.750781
      upperPeakCores: 7.30954
    history:
      attribution: OwnerSeries
      coverage: 1
      end: '2026-12-25T16:50:00Z'
      observedSeconds: 604800
      pods: 36
      scrapeIntervalSeconds: 60
      start: '2026-12-18T16:50:00Z'
      windowSeconds: 604800
    keys:
    - key: currency
      source: spec.config
      value: EUR
    - key: mem-limit
      source: spec.config
      value: request
    - key: min-cpu-usage-threshold
      source: spec.config
      value: '1'
    replay:
      days: 14
      message: The proposed numbers, replayed over all 14d of history
      replicas:
        autoscaler:
          replicaHours: 2403.31
          settings: HPA 2-35 at 62%
          timeAtMaxReplicas: 0
          timeOverloaded: 6.2004e-05
        present:
          replicaHours: 4032
          settings: 12 replicas
          timeOverloaded: 0
        replicas:
          replicaHours: 5040
          settings: 15 replicas
          timeOverloaded: 0
      start: '2026-12-11T16:50:00Z'
    replicas:
      currentReplicas: 12
      highCores: 7.16419
      lowCores: 1.46128
      peakCores: 7.30834
      percentileCores: 7.14794
      podP99Cores: 0.612678
      podRequestCores: 1
      rules:
        averageUtilization: pod P99
        maxReplicas: max-replicas-factor
        minReplicas: max-cpu-target-utilization
        replicas: cpu-target-utilization
    saving:
      asFixedCount:
        cpuCores: -3
        currency: EUR
        memoryGiB: -3
        monthly: -74.46
      averageReplicas: 12
      cpuCores: 4.82537
      cpuPrice: 0.03
      currency: EUR
      memPrice: 0.004
      memoryGiB: 4.82537
      monthly: 119.77
      proposedAverageReplicas: 7.17463
      replicaHours: 2017
    scheduling:
      eligibleNodes: 5
      kubernetesVersion: '1.34'
      maxReplicasFit: false
      replicas: 15
      replicasThatFit: 15
  lastUpdateTime: '2026-12-25T16:54:36Z'
  memory:
    followUp:
      images:
        app: example.com/app:1
      proposed:
        maxReplicas:
        - '35'
        minReplicas:
        - '2'
        replicas:
        - '15'
        target.cpu:
        - 62%
      values:
        app.requests.cpu: '1'
        app.requests.memory: 1Gi
        replicas: '12'
    held:
    - keysHash: 964b423a0e
      setting: replicas
      value: 15
    - keysHash: 964b423a0e
      setting: maxReplicas
      value: 35
    - keysHash: 964b423a0e
      setting: minReplicas
      value: 2
    - keysHash: 964b423a0e
      setting: averageUtilization
      value: 62
  monthlySaving: 120
  observedAdoptionType: StatusAndAnnotation
  present: 12 replicas
  proposal:
    effectiveHPA:
      maxReplicas: 35
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 62
            type: Utilization
        type: Resource
      minReplicas: 2
      prediction:
        predictionAlgorithm:
          algorithmType: dsp
          dsp:
            historyLength: 7d
            sampleInterval: 1m
        predictionWindowSeconds: 3600
      scaleStrategy: Preview
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: storefront
    replicas: 15
  recommendedInfo: '{"spec":{"replicas":15}}'
  recommendedValue: |
    effectiveHPA:
      maxReplicas: 35
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 62
            type: Utilization
        type: Resource
      minReplicas: 2
      prediction:
        predictionAlgorithm:
          algorithmType: dsp
          dsp:
            historyLength: 7d
            sampleInterval: 1m
        predictionWindowSeconds: 3600
    replicasRecommendation:
      replicas: 15
  summary: 15 replicas, HPA 2-35 at 62%
