apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"analysis.crane.io/v1alpha1","kind":"Analytics","metadata":{"annotations":{},"name":"storefront","namespace":"default"},"spec":{"completionStrategy":{"completionStrategyType":"Once"},"config":{"ehpa.default-min-replicas":"3","ehpa.min-cpu-usage-threshold":"1"},"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment","name":"storefront"}],"type":"HPA"}}

      '
  creationTimestamp: '2026-12-29T15:15:38Z'
  generation: 1
  name: storefront
  namespace: default
  resourceVersion: '499'
  uid: b53f4312-8730-4302-a3d9-4bc509a95439
spec:
  completionStrategy:
    completionStrategyType: Once
    periodSeconds: 86400
  config:
    ehpa.default-min-replicas: '3'
    ehpa.min-cpu-usage-threshold: '1'
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: storefront
  type: HPA
status:
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:40Z'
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
  lastUpdateTime: '2026-12-29T15:15:40Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: storefront-hpa-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: 41084c85-69cc-41db-a984-f72d22f9e7ed
  saving:
    cpuCores: 4.83728
    currency: USD
    memoryGiB: 4.83728
    monthly: 130.48
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-29T15:15:40Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: storefront
    analysis.crane.io/analytics-type: HPA
    analysis.crane.io/analytics-uid: b53f4312-8730-4302-a3d9-4bc509a95439
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: storefront
    analysis.crane.io/recommendation-target-namespace: default
    team: shop
    tier: web
  name: storefront-hpa-f108e4483a
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: storefront
    uid: b53f4312-8730-4302-a3d9-4bc509a95439
  resourceVersion: '495'
  uid: 41084c85-69cc-41db-a984-f72d22f9e7ed
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: storefront
    namespace: default
  type: HPA
status:
  action: None
  basis:
    expiresAt: '2027-01-05T15:15:38Z'
    policies:
      limitRanges: 4f53cda18c
      namespace: 4f53cda18c
      rule: 457c035599
      workload: e6e251545c
  brief: HPA 3-35 at 62%
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: its busiest hour has 4.9 times the CPU of its quietest hour (7.17 and
      1.46 cores), and fluctuation-threshold is 1.5
    reason: LoadFluctuates
    status: 'True'
    type: Elastic
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: its CPU usage has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: 12 of 12 pods fit; maxReplicas 35 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: No guard objects. In the history that gave these numbers, the pods were
      overloaded 0.0% of the time in 14d
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  costChange: -130
  currentInfo: '{}'
  evidence:
    backtest:
      days: 2
      message: Fitted on the 12d1h before the last 2d, which were then replayed
      replicas:
        autoscaler:
          replicaHours: 334.762
          settings: HPA 3-35 at 62%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 567
          settings: 12 replicas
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
    configHash: cb8534c802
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
    - key: ehpa.default-min-replicas
      source: spec.config or --set
      value: '3'
    - key: ehpa.min-cpu-usage-threshold
      source: spec.config or --set
      value: '1'
    replay:
      days: 14
      message: 'The proposed numbers, replayed over the history that gave them: 14d
        of load'
      replicas:
        autoscaler:
          replicaHours: 2401.27
          settings: HPA 3-35 at 62%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 4032
          settings: 12 replicas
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
        minReplicas: default-min-replicas
        replicas: cpu-target-utilization
    saving:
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
      replicas: 12
      replicasThatFit: 12
  lastUpdateTime: '2026-12-29T15:15:38Z'
  memory:
    followUp:
      images:
        app: example.com/app:1
      proposed:
        app.requests.cpu:
        - 704m
        app.requests.memory:
        - 844Mi
        maxReplicas:
        - '35'
        minReplicas:
        - '3'
        target.cpu:
        - 62%
      values:
        app.requests.cpu: '1'
        app.requests.memory: 1Gi
        replicas: '12'
    held:
    - keysHash: '7489215146'
      setting: maxReplicas
      value: 35
    - keysHash: '7489215146'
      setting: minReplicas
      value: 3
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
      minReplicas: 3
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
  recommendedInfo: '{}'
  recommendedValue: "effectiveHPA:\n  maxReplicas: 35\n  metrics:\n  - resource:\n\
    \      name: cpu\n      target:\n        averageUtilization: 62\n        type:\
    \ Utilization\n    type: Resource\n  minReplicas: 3\n  prediction:\n    predictionAlgorithm:\n\
    \      algorithmType: dsp\n      dsp:\n        historyLength: 7d\n        sampleInterval:\
    \ 1m\n    predictionWindowSeconds: 3600\n"
  record: deployment.storefront
  steps:
  - harm: None
    value: target.cpu
  - harm: Stalls
    value: minReplicas
  - harm: Multiplies
    value: maxReplicas
  summary: HPA 3-35 at 62%
