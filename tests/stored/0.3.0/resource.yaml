apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"analysis.crane.io/v1alpha1","kind":"Analytics","metadata":{"annotations":{},"name":"requests","namespace":"default"},"spec":{"completionStrategy":{"completionStrategyType":"Periodical","periodSeconds":86400},"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"apps/v1","kind":"StatefulSet"},{"apiVersion":"apps/v1","kind":"DaemonSet"},{"apiVersion":"batch/v1","kind":"CronJob"}],"type":"Resource"}}

      '
  creationTimestamp: '2026-12-29T15:15:38Z'
  generation: 1
  name: requests
  namespace: default
  resourceVersion: '534'
  uid: feecd075-094f-45a6-83c0-8ef7699b65ab
spec:
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 86400
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
  - apiVersion: apps/v1
    kind: StatefulSet
  - apiVersion: apps/v1
    kind: DaemonSet
  - apiVersion: batch/v1
    kind: CronJob
  type: Resource
status:
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:42Z'
    message: Analytics is ready
    observedGeneration: 1
    reason: AnalyticsReady
    status: 'True'
    type: Ready
  counts:
    byReason:
      NoMetrics: 1
      RecommendationReady: 7
    failed: 0
    noAdvice: 1
    ready: 7
    regressed: 1
    total: 8
  lastUpdateTime: '2026-12-29T15:15:42Z'
  nextRunTime: '2026-12-30T15:15:43Z'
  observedGeneration: 1
  realised:
    cpuCoreHours: 0
    currency: USD
    memoryGiBHours: 0
    monthly: 132.35
    total: 0
  recommendations:
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total or container_memory_working_set_bytes
      series for its containers in the last 14d; run the query container_cpu_usage_seconds_total{namespace="default",pod="reviews-8c6c8bf879-27ccb"}.
      If it finds nothing, the kubelet of node node-1 is not scraped, or the scrape
      drops this namespace. If it does, compare its labels with --prometheus-label'
    name: requests-resource-72e9803110
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: reviews
      namespace: default
    uid: 843690c5-5e2b-417f-925c-14e0abb147d0
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-bf0433418f
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: catalog
      namespace: default
    uid: c33e0345-ac33-46fd-a409-5b69c133060a
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-4c130ccfa1
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: checkout
      namespace: default
    uid: 9bdbaa6d-15ae-4bf6-b638-97f66dcc9d81
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-03a38625a2
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: mailer
      namespace: default
    uid: 7a831275-ff0e-4e81-ad42-2abbb6458391
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-df53b29a3d
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: nginx-deployment
      namespace: default
    uid: be7e7dfe-e4be-4284-93dc-bde7276def3a
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-30eff5e82d
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: search
      namespace: default
    uid: d9fa0afa-5d67-4119-ad1b-9cc5ba5a94b7
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-d95ec7e43c
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: sessions
      namespace: default
    uid: 0f2f731f-0ff2-4da2-885a-0cd63797078f
  - lastStartTime: '2026-12-29T15:15:40Z'
    message: Success
    name: requests-resource-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: 6cefa5e3-7b52-4456-ad33-de2de48a69a7
  saving:
    cpuCores: 14.8448
    currency: USD
    memoryGiB: 17.9606
    monthly: 410.32
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-29T15:15:42Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: requests
    analysis.crane.io/analytics-type: Resource
    analysis.crane.io/analytics-uid: feecd075-094f-45a6-83c0-8ef7699b65ab
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: catalog
    analysis.crane.io/recommendation-target-namespace: default
    team: content
    tier: web
  name: requests-resource-bf0433418f
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: requests
    uid: feecd075-094f-45a6-83c0-8ef7699b65ab
  resourceVersion: '521'
  uid: c33e0345-ac33-46fd-a409-5b69c133060a
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: catalog
    namespace: default
  type: Resource
status:
  action: Patch
  basis:
    expiresAt: '2026-12-31T16:15:40Z'
    policies:
      limitRanges: 4f53cda18c
      namespace: 4f53cda18c
      rule: 4f53cda18c
      workload: e6e251545c
  brief: app 142m/480Mi
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:40Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T15:15:40Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length
      is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-29T15:15:40Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-29T15:15:40Z'
    message: 6 of 6 pods fit
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-29T15:15:40Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-29T15:15:40Z'
    message: No guard objects. In the history that gave these numbers, CPU was above
      the request 0.0% of the time in 7d, memory was above the request on 0 days in
      14d
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  costChange: -333
  currentInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"2","memory":"4Gi"}}}]}}}}'
  evidence:
    backtest:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.95776
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.900063
          requests:
            cpu: '2'
            memory: 4Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.400856
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.147205
          requests:
            cpu: 141m
            memory: 480Mi
      days: 2
      message: Fitted on the 12d1h before the last 2d, which were then replayed
      start: '2026-12-27T16:00:00Z'
    chart:
      containers:
      - containerName: app
        cpu:
          peak: 0.126381
          percents: 97,89,75,61,49,43,50,65,78,91,99,100,97,87,74,61,48,43,51,64,79,91,99,99,97,88,76,61,48,44,51,65,80,90,98,100,97,88,75,60,48,43,50,63,80,91,99,99,97,90,74,60,48,42,51,64,78,92,97,100,98,89,75,60,48,42,50,63,80,92,98,99,98,88,76,61,48,43,50,65,78,91,98,100
          start: '2026-12-22T15:15:00Z'
          stepSeconds: 7200
        memory:
          peak: 437609701
          percents: 100,99,100,99,99,99,99,100,100,100,99,100,100,100,100,100,99,99,99,100,100,99,100,100,100,99,100,99,100,99,99,99,100,99,99,100,100,100,100,99,99,99,100,99,99,100,100,100,100,100,100,100,99,99,100,100,99,99,100,100,100,99,100,100,100,100,100,99
          start: '2026-12-15T12:00:00Z'
          stepSeconds: 18000
    configHash: f865256c77
    containers:
    - containerName: app
      cpu:
        atPercentile: 0.122643
        lastHour: 0.120321
        margin: 0.15
        mean: 0.0849423
        peak: 0.126381
        percentile: 0.99
        rule: cpu-request-percentile
      memory:
        atPercentile: 437609701
        lastHour: 428036950
        margin: 0.15
        mean: 429134050
        peak: 437609701
        percentile: 1
        rule: mem-request-percentile
      origin: containers
      requests:
        cpu: '2'
        memory: 4Gi
    history:
      attribution: OwnerSeries
      coverage: 1
      end: '2026-12-29T15:15:00Z'
      observedSeconds: 604800
      pods: 18
      scrapeIntervalSeconds: 60
      start: '2026-12-22T15:15:00Z'
      windowSeconds: 604800
    replay:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.957529
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.900084
          requests:
            cpu: '2'
            memory: 4Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.401815
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.147387
          requests:
            cpu: 142m
            memory: 480Mi
      days: 14
      message: 'The proposed numbers, replayed over the history that gave them: 7d
        of CPU, 14d of memory'
      start: '2026-12-15T15:00:00Z'
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"142m","memory":"480Mi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      averageReplicas: 6.00298
      cpuCores: 11.1535
      cpuPrice: 0.0326
      currency: USD
      memPrice: 0.00435
      memoryGiB: 21.198
      monthly: 332.75
      proposedAverageReplicas: 6.00298
      replicaHours: 1008.5
    scheduling:
      eligibleNodes: 6
      kubernetesVersion: '1.34'
      replicas: 6
      replicasThatFit: 6
  lastUpdateTime: '2026-12-29T15:15:40Z'
  memory:
    followUp:
      images:
        app: example.com/app:1
      proposed:
        app.requests.cpu:
        - 142m
        app.requests.memory:
        - 480Mi
      values:
        app.requests.cpu: '2'
        app.requests.memory: 4Gi
        replicas: '6'
    held:
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 98
      setting: cpu
      upperBound: 146
      value: 142
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 493879296
      setting: memory
      upperBound: 503316480
      value: 503316480
  monthlySaving: 333
  observedAdoptionType: StatusAndAnnotation
  present: app 2/4Gi
  proposal:
    containers:
    - containerName: app
      lowerBound:
        cpu: 98m
        memory: 471Mi
      target:
        cpu: 142m
        memory: 480Mi
      uncappedTarget:
        cpu: 142m
        memory: 480Mi
      upperBound:
        cpu: 146m
        memory: 480Mi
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
        name: catalog
      updatePolicy:
        updateMode: 'Off'
  recommendedInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"142m","memory":"480Mi"}}}]}}}}'
  recommendedValue: "resourceRequest:\n  containers:\n  - containerName: app\n   \
    \ target:\n      cpu: 142m\n      memory: 480Mi\n"
  record: deployment.catalog
  steps:
  - harm: Crowds
    value: app.requests.cpu
  - harm: Crowds
    value: app.requests.memory
  summary: app 142m/480Mi
