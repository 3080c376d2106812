apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"analysis.crane.io/v1alpha1","kind":"Analytics","metadata":{"annotations":{},"name":"web","namespace":"default"},"spec":{"completionStrategy":{"completionStrategyType":"Periodical","periodSeconds":86400},"config":{"replicas.min-cpu-usage-threshold":"1"},"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment","labelSelector":{"matchLabels":{"tier":"web"}}}],"type":"Replicas"}}

      '
  creationTimestamp: '2026-12-29T15:15:38Z'
  generation: 1
  name: web
  namespace: default
  resourceVersion: '549'
  uid: b65e978d-75ea-4f78-9cea-bb17533b1b40
spec:
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 86400
  config:
    replicas.min-cpu-usage-threshold: '1'
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    labelSelector:
      matchLabels:
        tier: web
  type: Replicas
status:
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:43Z'
    message: Analytics is ready
    observedGeneration: 1
    reason: AnalyticsReady
    status: 'True'
    type: Ready
  counts:
    byReason:
      NoMetrics: 1
      RecommendationReady: 4
    failed: 0
    noAdvice: 1
    ready: 4
    total: 5
    unsafe: 1
  lastUpdateTime: '2026-12-29T15:15:43Z'
  nextRunTime: '2026-12-30T15:15:44Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-29T15:15:41Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total series
      for its containers in the last 7d; run the query container_cpu_usage_seconds_total{namespace="default",pod="reviews-8c6c8bf879-27ccb"}.
      If it finds nothing, the kubelet of node node-1 is not scraped, or the scrape
      drops this namespace. If it does, compare its labels with --prometheus-label'
    name: web-replicas-72e9803110
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: reviews
      namespace: default
    uid: 965cc72f-3163-4fa3-b407-943587c9708b
  - lastStartTime: '2026-12-29T15:15:41Z'
    message: Success
    name: web-replicas-bf0433418f
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: catalog
      namespace: default
    uid: fd02192e-6277-4648-b5fe-26141e74606c
  - lastStartTime: '2026-12-29T15:15:41Z'
    message: Success
    name: web-replicas-4c130ccfa1
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: checkout
      namespace: default
    uid: dfce62ce-4991-44f1-816d-bcdf6cfca6ca
  - lastStartTime: '2026-12-29T15:15:41Z'
    message: Success
    name: web-replicas-30eff5e82d
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: search
      namespace: default
    uid: dfe7521e-ac58-4a40-84b5-f9526c2a1fa8
  - lastStartTime: '2026-12-29T15:15:41Z'
    message: Success
    name: web-replicas-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: d9049ff3-6181-4708-8afc-105fab7b4396
  saving:
    cpuCores: 2.55088
    currency: USD
    memoryGiB: 1.55088
    monthly: 65.63
  unsafeSaving:
    cpuCores: 8
    currency: USD
    memoryGiB: 16
    monthly: 241.19
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-29T15:15:43Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: web
    analysis.crane.io/analytics-type: Replicas
    analysis.crane.io/analytics-uid: b65e978d-75ea-4f78-9cea-bb17533b1b40
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: storefront
    analysis.crane.io/recommendation-target-namespace: default
    team: shop
    tier: web
  name: web-replicas-f108e4483a
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: web
    uid: b65e978d-75ea-4f78-9cea-bb17533b1b40
  resourceVersion: '548'
  uid: d9049ff3-6181-4708-8afc-105fab7b4396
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
  basis:
    expiresAt: '2026-12-31T16:15:41Z'
    policies:
      limitRanges: 4f53cda18c
      namespace: 4f53cda18c
      rule: 180d940bff
      workload: e6e251545c
  brief: 15 replicas or HPA 2-35 at 62%
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: its busiest hour has 4.9 times the CPU of its quietest hour (7.17 and
      1.46 cores), and fluctuation-threshold is 1.5
    reason: LoadFluctuates
    status: 'True'
    type: Elastic
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: its CPU usage has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: 15 of 15 pods fit; maxReplicas 35 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-29T15:15:41Z'
    message: No guard objects. In the history that gave these numbers, the pods were
      overloaded 0.0% of the time in 14d
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  costChange: -130
  currentInfo: '{"spec":{"replicas":12}}'
  evidence:
    backtest:
      days: 2
      message: Fitted on the 12d1h before the last 2d, which were then replayed
      replicas:
        autoscaler:
          replicaHours: 334.762
          settings: HPA 2-35 at 62%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 567
          settings: 12 replicas
          timeOverloaded: 0
        replicas:
          replicaHours: 708.75
          settings: 15 replicas
          timeOverloaded: 0
      start: '2026-12-27T16:00:00Z'
    chart:
      load:
        forecast:
          peak: 7.21846
          percents: 98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,90,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100
          start: '2026-12-29T15:15:00Z'
          stepSeconds: 7200
        podsRan:
          peak: 12
          percents: 100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100
          start: '2026-12-22T15:15:00Z'
          stepSeconds: 7200
        podsReplayed:
          peak: 12
          percents: 100,92,67,50,34,25,34,50,67,92,92,92,92,92,67,50,34,25,34,50,67,92,92,92,92,92,67,50,34,25,34,50,67,84,100,100,100,92,67,50,34,25,34,50,67,92,92,92,92,92,67,50,34,25,34,50,67,92,92,92,92,92,67,50,34,25,34,50,67,92,92,92,92,92,67,50,34,25,34,50,67,92,92,92
          start: '2026-12-22T15:15:00Z'
          stepSeconds: 7200
        presentPodRequestCores: 1
        upper:
          peak: 7.28574
          percents: 98,86,68,47,30,23,34,52,73,89,99,100,98,86,68,47,31,23,34,52,73,89,99,100,98,86,68,47,30,23,34,52,73,89,99,100,98,86,68,47,31,23,34,52,73,89,99,100,98,86,68,47,31,23,34,52,73,90,99,100,98,86,68,47,31,23,34,52,73,89,99,100,98,86,68,47,31,23,34,52,73,89,99,100
          start: '2026-12-29T15:15:00Z'
          stepSeconds: 7200
        usage:
          peak: 7.2922
          percents: 97,85,68,47,30,22,33,51,72,88,98,100,98,86,67,47,30,22,33,51,72,89,98,99,97,85,68,47,29,22,33,51,72,88,98,100,97,86,67,47,30,22,33,51,71,88,99,100,97,85,67,47,30,22,33,52,71,89,98,100,97,85,67,47,30,22,33,52,71,88,98,100,98,86,67,47,30,22,33,52,72,89,99,100
          start: '2026-12-22T15:15:00Z'
          stepSeconds: 7200
    configHash: 19d8713577
    forecast:
      estimator: fft 30%, daily-profile 24%, shifted-profile 24%, last-day 12%, weekly-profile
        10%
      peakCores: 7.21846
      periodSeconds: 86400
      reason: 'A daily cycle: the autocorrelation at one day is 1.00.'
      relativeError: 0.762024
      upperPeakCores: 7.28574
    history:
      attribution: OwnerSeries
      coverage: 1
      end: '2026-12-29T15:15:00Z'
      observedSeconds: 604800
      pods: 36
      scrapeIntervalSeconds: 60
      start: '2026-12-22T15:15:00Z'
      windowSeconds: 604800
    keys:
    - key: replicas.min-cpu-usage-threshold
      source: spec.config or --set
      value: '1'
    replay:
      days: 14
      message: 'The proposed numbers, replayed over the history that gave them: 14d
        of load'
      replicas:
        autoscaler:
          replicaHours: 2401.27
          settings: HPA 2-35 at 62%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 4032
          settings: 12 replicas
          timeOverloaded: 0
        replicas:
          replicaHours: 5040
          settings: 15 replicas
          timeOverloaded: 0
      start: '2026-12-15T15:15:00Z'
    replicas:
      currentReplicas: 12
      highCores: 7.16705
      lowCores: 1.46275
      peakCores: 7.2922
      percentileCores: 7.1594
      podP99Cores: 0.611905
      podRequestCores: 1
      rules:
        averageUtilization: pod P99
        maxReplicas: max-replicas-factor
        minReplicas: max-cpu-target-utilization
        replicas: cpu-target-utilization
    saving:
      asFixedCount:
        cpuCores: -3
        currency: USD
        memoryGiB: -3
        monthly: -80.92
      averageReplicas: 12
      cpuCores: 4.83728
      cpuPrice: 0.0326
      currency: USD
      memPrice: 0.00435
      memoryGiB: 4.83728
      monthly: 130.48
      proposedAverageReplicas: 7.16272
      proposedPeakReplicas: 12
      replicaHours: 2016
    scheduling:
      eligibleNodes: 6
      kubernetesVersion: '1.34'
      maxReplicasFit: false
      replicas: 15
      replicasThatFit: 15
  lastUpdateTime: '2026-12-29T15:15:41Z'
  memory:
    followUp:
      images:
        app: example.com/app:1
      proposed:
        app.requests.cpu:
        - 704m
        - 1194m
        app.requests.memory:
        - 844Mi
        maxReplicas:
        - '35'
        minReplicas:
        - '3'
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
  monthlySaving: 130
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
  recommendedValue: "effectiveHPA:\n  maxReplicas: 35\n  metrics:\n  - resource:\n\
    \      name: cpu\n      target:\n        averageUtilization: 62\n        type:\
    \ Utilization\n    type: Resource\n  minReplicas: 2\n  prediction:\n    predictionAlgorithm:\n\
    \      algorithmType: dsp\n      dsp:\n        historyLength: 7d\n        sampleInterval:\
    \ 1m\n    predictionWindowSeconds: 3600\nreplicasRecommendation:\n  replicas:\
    \ 15\n"
  record: deployment.storefront
  steps:
  - harm: Multiplies
    value: replicas
  - harm: None
    value: target.cpu
  - harm: Stalls
    value: minReplicas
  - harm: Multiplies
    value: maxReplicas
  summary: 15 replicas or HPA 2-35 at 62%
