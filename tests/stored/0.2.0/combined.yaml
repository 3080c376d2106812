apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  creationTimestamp: '2026-12-25T16:54:40Z'
  generation: 1
  name: combined
  namespace: default
  resourceVersion: '582'
  uid: 6825cf2f-5a9a-4258-bd8b-15855df20748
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
  type: Combined
status:
  conditions:
  - lastTransitionTime: '2026-12-25T16:54:41Z'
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
  lastUpdateTime: '2026-12-25T16:54:41Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-25T16:54:40Z'
    message: Success
    name: combined-combined-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: ad85ca2d-372a-4d09-b206-ae998c25d312
  saving:
    cpuCores: 6.12125
    currency: EUR
    memoryGiB: 7.15463
    monthly: 154.95
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-25T16:54:41Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: combined
    analysis.crane.io/analytics-type: Combined
    analysis.crane.io/analytics-uid: 6825cf2f-5a9a-4258-bd8b-15855df20748
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: storefront
    analysis.crane.io/recommendation-target-namespace: default
    team: shop
    tier: web
  name: combined-combined-f108e4483a
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: combined
    uid: 6825cf2f-5a9a-4258-bd8b-15855df20748
  resourceVersion: '581'
  uid: ad85ca2d-372a-4d09-b206-ae998c25d312
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: storefront
    namespace: default
  type: Combined
status:
  action: Patch
  conditions:
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: its busiest hour has 4.9 times the CPU of its quietest hour (7.16 and 1.46 cores), and fluctuation-threshold is 1.5
    reason: LoadFluctuates
    status: 'True'
    type: Elastic
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: 15 of 15 pods fit; maxReplicas 30 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-25T16:54:40Z'
    message: Replayed over 14d, CPU was above the request 0.0% of the time, memory was above the request on 0 days, memory was above the limit on 0 days, the pods were overloaded 0.0% of the time
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  currentInfo: '{"spec":{"replicas":12,"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"1Gi"},"limits":{"memory":null}}}]}}}}'
  evidence:
    backtest:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.640799
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.300747
          requests:
            cpu: '1'
            memory: 1Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.279168
          limits:
            memory: 844Mi
          memoryDaysAboveLimit: 0
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.151618
          requests:
            cpu: '1'
            memory: 844Mi
      days: 2
      message: Fitted on the 12d1h before the last 2d, which were then replayed
      replicas:
        autoscaler:
          replicaHours: 280.942
          settings: HPA 2-30 at 75%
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
      containers:
      - containerName: app
        cpu:
          peak: 0.639669
          percents: 87,51,30,67,98,99,88,50,29,66,97,99,87,50,30,67,99,99,88,50,30,66,95,99,87,51,30,67,96,99,87,49,30,67,96,99,86,52,30,67,97,100,86,51,30,66,96,100,89,50,30,66,95,99,86,50,30,66,95,99,87,50,29,66,96,99,86,49,30,66,96,99,87,50,30,67,95,99,88,50,30,67,96,99
          start: '2026-12-11T16:50:00Z'
          stepSeconds: 14400
        memory:
          peak: 769281639
          percents: 99,99,99,99,99,99,99,99,99,100,100,100,100,100,99,100,99,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99,99,100,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99,100,100,99,99,99,99,99,99,99,99,99,100,99,99,100,99,100,99
          start: '2026-12-11T13:00:00Z'
          stepSeconds: 18000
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
          peak: 9
          percents: 100,78,56,45,34,34,56,67,89,100,100,100,100,89,56,45,34,34,56,67,89,100,100,100,100,78,56,45,34,34,56,67,89,100,100,100,100,78,56,45,34,34,56,67,89,100,100,100,100,78,56,45,34,34,56,67,89,100,100,100,100,78,56,45,34,34,56,67,89,100,100,100,100,78,56,45,34,34,56,67,89,100,100,100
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
    containers:
    - containerName: app
      cpu:
        atPercentile: 0.764502
        lastHour: 0.736733
        margin: 0.15
        mean: 0.678954
        peak: 0.791593
        percentile: 0.99
        rule: the cheapest pod size
      memory:
        atPercentile: 769281639
        lastHour: 756051567
        margin: 0.15
        mean: 750949035
        peak: 769281639
        percentile: 1
        rule: mem-request-percentile
      origin: containers
      requests:
        cpu: '1'
        memory: 1Gi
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
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.640245
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.300624
          requests:
            cpu: '1'
            memory: 1Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.278411
          limits:
            memory: 844Mi
          memoryDaysAboveLimit: 0
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.151468
          requests:
            cpu: '1'
            memory: 844Mi
      days: 14
      message: The proposed numbers, replayed over all 14d1h of history
      replicas:
        autoscaler:
          replicaHours: 1974.82
          settings: HPA 2-30 at 75%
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
      start: '2026-12-11T16:00:00Z'
    replicas:
      currentReplicas: 12
      highCores: 7.16419
      lowCores: 1.46128
      peakCores: 7.30834
      percentileCores: 7.14794
      podP99Cores: 0.764502
      podRequestCores: 1
      rules:
        averageUtilization: overload-budget
        maxReplicas: max-replicas-factor
        minReplicas: default-min-replicas
        replicas: cpu-target-utilization
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"844Mi"},"limits":{"memory":"844Mi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      asFixedCount:
        cpuCores: -3
        currency: EUR
        memoryGiB: -0.363281
        monthly: -66.76
      averageReplicas: 12
      cpuCores: 6.12125
      cpuPrice: 0.03
      currency: EUR
      memPrice: 0.004
      memoryGiB: 7.15463
      monthly: 154.95
      proposedAverageReplicas: 5.87875
      replicaHours: 2017
    scheduling:
      eligibleNodes: 5
      kubernetesVersion: '1.34'
      maxReplicasFit: false
      replicas: 15
      replicasThatFit: 15
  lastUpdateTime: '2026-12-25T16:54:40Z'
  memory:
    followUp:
      images:
        app: example.com/app:1
      proposed:
        app.limits.memory:
        - 844Mi
        app.requests.memory:
        - 844Mi
        maxReplicas:
        - '30'
        minReplicas:
        - '2'
        replicas:
        - '15'
        target.cpu:
        - 75%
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
      value: 30
    - keysHash: 964b423a0e
      setting: minReplicas
      value: 2
    - keysHash: 964b423a0e
      setting: averageUtilization
      value: 75
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 800
      setting: cpu
      upperBound: 1000
      value: 1000
    - containerName: app
      keysHash: b3b5ad3a3d
      lowerBound: 864026624
      setting: memory
      upperBound: 884998144
      value: 884998144
  monthlySaving: 155
  observedAdoptionType: StatusAndAnnotation
  present: 12 replicas, app 1/1Gi
  proposal:
    containers:
    - containerName: app
      limits:
        memory: 844Mi
      lowerBound:
        cpu: 800m
        memory: 824Mi
      target:
        cpu: '1'
        memory: 844Mi
      uncappedTarget:
        cpu: '1'
        memory: 844Mi
      upperBound:
        cpu: '1'
        memory: 844Mi
    effectiveHPA:
      maxReplicas: 30
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 75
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
    verticalPodAutoscaler:
      resourcePolicy:
        containerPolicies:
        - containerName: app
          controlledResources:
          - memory
          controlledValues: RequestsAndLimits
          minAllowed:
            memory: 32Mi
      targetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: storefront
      updatePolicy:
        updateMode: 'Off'
  recommendedInfo: '{"spec":{"replicas":15,"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"844Mi"},"limits":{"memory":"844Mi"}}}]}}}}'
  recommendedValue: |
    effectiveHPA:
      maxReplicas: 30
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 75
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
    resourceRequest:
      containers:
      - containerName: app
        target:
          cpu: '1'
          memory: 844Mi
  summary: 15 replicas, HPA 2-30 at 75%, app 1/844Mi
