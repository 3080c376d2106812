apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  creationTimestamp: '2026-12-29T15:15:38Z'
  generation: 1
  name: both
  namespace: default
  resourceVersion: '518'
  uid: d1e5273c-bfb9-4683-943f-b853f471f54d
spec:
  completionStrategy:
    completionStrategyType: Once
    periodSeconds: 86400
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    name: storefront
  type: Combined
status:
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:41Z'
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
  lastUpdateTime: '2026-12-29T15:15:41Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-29T15:15:39Z'
    message: Success
    name: both-combined-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: 4e94bf8d-5972-44a3-8642-cbaba94d3c3d
  saving:
    cpuCores: -2.328
    currency: USD
    memoryGiB: 2.10938
    monthly: -48.7
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-29T15:15:41Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: both
    analysis.crane.io/analytics-type: Combined
    analysis.crane.io/analytics-uid: d1e5273c-bfb9-4683-943f-b853f471f54d
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: storefront
    analysis.crane.io/recommendation-target-namespace: default
    team: shop
    tier: web
  name: both-combined-f108e4483a
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: both
    uid: d1e5273c-bfb9-4683-943f-b853f471f54d
  resourceVersion: '517'
  uid: 4e94bf8d-5972-44a3-8642-cbaba94d3c3d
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
  basis:
    expiresAt: '2027-01-05T15:15:39Z'
    policies:
      limitRanges: 4f53cda18c
      namespace: 4f53cda18c
      rule: 4f53cda18c
      workload: e6e251545c
  brief: 12 replicas, app 1194m/844Mi
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: its CPU peaks at 7.29 cores, and min-cpu-usage-threshold is 10
    reason: LowUsage
    status: 'False'
    type: Elastic
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length
      is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: 12 of 12 pods fit
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-29T15:15:39Z'
    message: No guard objects. In the history that gave these numbers, CPU was above
      the request 0.0% of the time in 7d, memory was above the request on 0 days in
      14d, the pods were overloaded 0.0% of the time in 14d
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  costChange: 49
  currentInfo: '{"spec":{"replicas":12,"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"1Gi"}}}]}}}}'
  evidence:
    backtest:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.643585
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.300841
          requests:
            cpu: '1'
            memory: 1Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.701245
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.151731
          requests:
            cpu: 1193m
            memory: 844Mi
      days: 2
      message: Fitted on the 12d1h before the last 2d, which were then replayed
      replicas:
        present:
          replicaHours: 567
          settings: 12 replicas
          timeOverloaded: 0
        replicas:
          replicaHours: 567
          settings: 12 replicas
          timeOverloaded: 0
      start: '2026-12-27T16:00:00Z'
    chart:
      containers:
      - containerName: app
        cpu:
          peak: 0.653088
          percents: 94,66,29,50,86,96,93,66,29,49,86,97,94,66,29,49,87,98,93,65,29,49,86,97,94,66,29,49,86,98,95,64,29,49,86,97,93,65,29,50,86,98,95,65,29,49,86,98,95,65,30,50,86,96,94,65,28,50,85,98,94,65,29,50,86,96,94,64,29,50,86,100,94,65,29,50,85,96,95,64,29,50,85,98
          start: '2026-12-15T15:15:00Z'
          stepSeconds: 14400
        memory:
          peak: 769281639
          percents: 99,99,99,99,99,99,99,99,99,100,100,100,100,100,99,100,99,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99,100,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99,100,100,99,99,99,99,99,99,99,99,99,100,99,99,100,99,100,99
          start: '2026-12-15T12:00:00Z'
          stepSeconds: 18000
      load:
        forecast:
          peak: 7.21846
          percents: 98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,90,99,100,98,86,68,47,30,22,34,52,73,89,99,100,98,86,68,47,30,22,34,52,73,89,99,100
          start: '2026-12-29T15:15:00Z'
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
    configHash: f865256c77
    containers:
    - containerName: app
      cpu:
        atPercentile: 0.611905
        lastHour: 0.59773
        margin: 0.15
        mean: 0.359947
        peak: 0.653088
        percentile: 0.99
        rule: replicas.cpu-target-utilization
      memory:
        atPercentile: 769281639
        lastHour: 751465450
        margin: 0.15
        mean: 750947686
        peak: 769281639
        percentile: 1
        rule: mem-request-percentile
      origin: containers
      requests:
        cpu: '1'
        memory: 1Gi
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
    replay:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.64004
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.300625
          requests:
            cpu: '1'
            memory: 1Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.698537
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.15147
          requests:
            cpu: 1194m
            memory: 844Mi
      days: 14
      message: 'The proposed numbers, replayed over the history that gave them: 7d
        of CPU, 14d of memory, 14d of load'
      replicas:
        present:
          replicaHours: 4032
          settings: 12 replicas
          timeOverloaded: 0
        replicas:
          replicaHours: 4032
          settings: 12 replicas
          timeOverloaded: 0
      start: '2026-12-15T15:00:00Z'
    replicas:
      currentReplicas: 12
      highCores: 7.16705
      lowCores: 1.46275
      peakCores: 7.2922
      percentileCores: 7.1594
      podP99Cores: 0.611905
      podRequestCores: 1.194
      rules:
        replicas: cpu-target-utilization
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1194m","memory":"844Mi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      averageReplicas: 12
      cpuCores: -2.328
      cpuPrice: 0.0326
      currency: USD
      memPrice: 0.00435
      memoryGiB: 2.10938
      monthly: -48.7
      proposedAverageReplicas: 12
      replicaHours: 2016
    scheduling:
      eligibleNodes: 6
      kubernetesVersion: '1.34'
      replicas: 12
      replicasThatFit: 12
  lastUpdateTime: '2026-12-29T15:15:39Z'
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
      values:
        app.requests.cpu: '1'
        app.requests.memory: 1Gi
        replicas: '12'
    held:
    - keysHash: 964b423a0e
      setting: replicas
      value: 12
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 414
      setting: cpu
      upperBound: 1194
      value: 1194
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 864026624
      setting: memory
      upperBound: 884998144
      value: 884998144
  monthlySaving: -49
  observedAdoptionType: StatusAndAnnotation
  present: 12 replicas, app 1/1Gi
  proposal:
    containers:
    - containerName: app
      lowerBound:
        cpu: 414m
        memory: 824Mi
      target:
        cpu: 1194m
        memory: 844Mi
      uncappedTarget:
        cpu: 1194m
        memory: 844Mi
      upperBound:
        cpu: 1194m
        memory: 844Mi
    replicas: 12
    verticalPodAutoscaler:
      resourcePolicy:
        containerPolicies:
        - containerName: app
          controlledResources:
          - cpu
          - memory
          controlledValues: RequestsOnly
          minAllowed:
            cpu: 10m
            memory: 32Mi
      targetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: storefront
      updatePolicy:
        updateMode: 'Off'
  recommendedInfo: '{"spec":{"replicas":12,"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1194m","memory":"844Mi"}}}]}}}}'
  recommendedValue: "replicasRecommendation:\n  replicas: 12\nresourceRequest:\n \
    \ containers:\n  - containerName: app\n    target:\n      cpu: 1194m\n      memory:\
    \ 844Mi\n"
  record: deployment.storefront
  steps:
  - harm: None
    value: app.requests.cpu
  - harm: Crowds
    value: app.requests.memory
  summary: 12 replicas, app 1194m/844Mi
