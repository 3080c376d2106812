apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"analysis.crane.io/v1alpha1","kind":"RecommendationRule","metadata":{"annotations":{},"name":"fleet"},"spec":{"namespaceSelector":{"any":true},"recommenders":[{"config":{"profile":"balanced"},"name":"Resource"}],"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"apps/v1","kind":"StatefulSet"},{"apiVersion":"apps/v1","kind":"DaemonSet"},{"apiVersion":"batch/v1","kind":"CronJob"}],"runInterval":"1d"}}

      '
  creationTimestamp: '2026-12-29T15:15:17Z'
  generation: 1
  name: fleet
  resourceVersion: '462'
  uid: dca6772b-6ee2-40c8-9490-628ef928049a
spec:
  namespaceSelector:
    any: true
  recommenders:
  - config:
      profile: balanced
    name: Resource
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
  - apiVersion: apps/v1
    kind: StatefulSet
  - apiVersion: apps/v1
    kind: DaemonSet
  - apiVersion: batch/v1
    kind: CronJob
  runInterval: 1d
status:
  bill:
    cluster: local
    coverage:
      covered:
        GiB: 61.125
        cores: 35.05
        pods: 35
      gaps:
      - GiB: 1
        cores: 1
        name: Deployment reviews
        namespace: default
        pods: 2
        remedy: It has no advice, and its Recommendation says why.
      notCovered:
        GiB: 1
        cores: 1
        pods: 2
    currency: USD
    groupedBy: namespace
    groups:
    - monthly: 1025.05
      name: default
      requestedCores: 35.05
      requestedGiB: 60.125
      saving: 584
      usedCores: 9.03037
      usedGiB: 21.2605
    - monthly: 30.15
      name: billing
      requestedCores: 1
      requestedGiB: 2
      saving: 0
      usedCores: 0.387154
      usedGiB: 0.597884
    - monthly: 1791.8
      name: (idle)
      requestedCores: 0
      requestedGiB: 0
      saving: 292
      usedCores: 0
      usedGiB: 0
    monthly:
      present: 2847
      proposed: 1971
      tidied: 2555
      waiting: 1971
    notes:
    - Karpenter's NodePools cannot be read, so each is taken to consolidate within
      the types that it runs
    pools:
    - boundBy: CPU
      name: general
      present:
        monthly: 1752
        nodes: 6
      proposed:
        monthly: 876
        nodes: 3
      scaler: Karpenter
      tidied:
        monthly: 1460
        nodes: 5
      timeShortOfCpu: 0
      timeShortOfMemory: 0
    - boundBy: its minimum
      name: gpu
      present:
        monthly: 1095
        nodes: 1
      proposed:
        monthly: 1095
        nodes: 1
      scaler: ClusterAutoscaler
      tidied:
        monthly: 1095
        nodes: 1
      timeShortOfCpu: 0
      timeShortOfMemory: 0
    priceList:
      currency: USD
      instanceTypes:
        general-8:
          onDemand: 0.4
        gpu-8:
          onDemand: 1.5
      pods:
        cpu: 0.04
        memory: 0.0045
    prices: the price file
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:20Z'
    message: Analytics is ready
    observedGeneration: 1
    reason: AnalyticsReady
    status: 'True'
    type: Ready
  counts:
    byReason:
      NoMetrics: 2
      RecommendationReady: 8
    failed: 0
    noAdvice: 2
    ready: 8
    regressed: 1
    total: 10
    unsafe: 1
  lastUpdateTime: '2026-12-29T15:15:20Z'
  nextRunTime: '2026-12-30T15:15:20Z'
  nodes:
    drainableAfter: 4
    drainableAfterNames:
    - gpu-1
    - node-3
    - node-4
    - node-6
    drainableToday: 1
    drainableTodayNames:
    - gpu-1
    extraNodesNeeded: 0
    message: Of 7 nodes, 1 could be drained today and 4 after the proposals
    nodes: 7
    pinned:
      NoRoom: 1
      TakesPods: 2
  observedGeneration: 1
  realised:
    cpuCoreHours: 0
    currency: USD
    memoryGiBHours: 0
    monthly: 132.35
    total: 0
  recommendations:
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total or container_memory_working_set_bytes
      series for its containers in the last 14d; it has no pod now, so advice will
      come once one has run'
    name: fleet-resource-9bd35df0c1
    namespace: crane-system
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: sizewright
      namespace: crane-system
    uid: e359150c-88e7-49c7-ba32-0422e92f5bb3
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total or container_memory_working_set_bytes
      series for its containers in the last 14d; run the query container_cpu_usage_seconds_total{namespace="default",pod="reviews-8c6c8bf879-27ccb"}.
      If it finds nothing, the kubelet of node node-1 is not scraped, or the scrape
      drops this namespace. If it does, compare its labels with --prometheus-label'
    name: fleet-resource-95e74f30a0
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: reviews
      namespace: default
    uid: 1bea1526-20a4-420f-8637-6dd38aba20a1
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-b6cc311519
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: sessions
      namespace: default
    uid: 6d674f78-b615-4faa-a647-9c7f4386dec1
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-cad958c34e
    namespace: billing
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: invoices
      namespace: billing
    uid: 427a6458-891a-41e0-a68b-e0ab7dec7915
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-38628dfb74
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: checkout
      namespace: default
    uid: f22bdb70-d3cc-4e00-bd2e-234e35b6a0b5
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-65031a3239
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: 59b67a30-3fcf-4ad1-9c87-eb69bae33f16
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-812d454718
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: search
      namespace: default
    uid: 972d83ee-120d-45b3-b3a1-51e4412884a4
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-aca54f8447
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: mailer
      namespace: default
    uid: 09fa2550-42a2-41c0-a2f5-ae8b78672879
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-bef7b1d0ae
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: nginx-deployment
      namespace: default
    uid: 859796fb-1340-4793-9c06-d925e4fc4f58
  - lastStartTime: '2026-12-29T15:15:37Z'
    message: Success
    name: fleet-resource-e13e9c5dc1
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: catalog
      namespace: default
    uid: 6627340a-0bab-445a-8abe-4568f1a79700
  runNumber: 3
  saving:
    cpuCores: 14.8448
    currency: USD
    memoryGiB: 17.9606
    monthly: 410.32
  sealKey: 07545c61a6de3f78812139b760b28b9c
  unsafeSaving:
    cpuCores: 0.532389
    currency: USD
    memoryGiB: 1.34294
    monthly: 16.93
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  annotations:
    analysis.crane.io/last-start-time: '2026-12-29 15:15:37'
    analysis.crane.io/message: Success
    analysis.crane.io/run-number: '3'
  creationTimestamp: '2026-12-29T15:15:18Z'
  generation: 3
  labels:
    analysis.crane.io/recommendation-rule-name: fleet
    analysis.crane.io/recommendation-rule-recommender: Resource
    analysis.crane.io/recommendation-rule-uid: dca6772b-6ee2-40c8-9490-628ef928049a
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: sessions
    analysis.crane.io/recommendation-target-namespace: default
    analysis.crane.io/recommendation-target-version: v1
    team: accounts
    tier: backend
  name: fleet-resource-b6cc311519
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: RecommendationRule
    name: fleet
    uid: dca6772b-6ee2-40c8-9490-628ef928049a
  resourceVersion: '460'
  uid: 6d674f78-b615-4faa-a647-9c7f4386dec1
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessions
    namespace: default
  type: Resource
status:
  action: Patch
  applied:
    at: '2026-12-29T15:15:21Z'
    before:
      app.CpuPressure: 0
      app.MemoryPressure: 0
    beforeSeconds: 605721
    cause: Advice
    from:
      app.requests.cpu: '1'
      app.requests.memory: 4Gi
    images:
      app: example.com/app:1
    reachedAt: '2026-12-29T15:15:21Z'
    regression:
      at: '2026-12-29T15:15:37Z'
      message: Container app was OOM-killed in 1 pod since the change, and never in
        the 7d before. The change, at 2026-12-29T15:15:21Z, set app.requests.cpu from
        1 to 241m, app.requests.memory from 4Gi to 1230Mi. No image changed
      reason: OOMKills
      values:
      - app.requests.memory
    service:
      chosen: auto
    signals:
    - usage
    - pressure
    to:
      app.requests.cpu: 241m
      app.requests.memory: 1230Mi
    toleratedShare: 0.01
  basis:
    deaths:
    - app was OOM-killed
    expiresAt: '2026-12-31T16:15:37Z'
    policies:
      limitRanges: 4f53cda18c
      namespace: 4f53cda18c
      rule: 8bbe62d972
      workload: e6e251545c
  brief: app 241m/4Gi
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:17Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T15:15:17Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length
      is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-29T15:15:17Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-29T15:15:17Z'
    message: 2 of 2 pods fit
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-29T15:15:17Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-29T15:15:17Z'
    message: No guard objects. In the history that gave these numbers, CPU was above
      the request 0.0% of the time in 7d, memory was above the request on 0 days in
      14d
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  - lastTransitionTime: '2026-12-29T15:15:37Z'
    message: Container app was OOM-killed in 1 pod since the change, and never in
      the 7d before. The change, at 2026-12-29T15:15:21Z, set app.requests.cpu from
      1 to 241m, app.requests.memory from 4Gi to 1230Mi. No image changed
    reason: OOMKills
    status: 'True'
    type: Regressed
  costChange: 18
  currentInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"241m","memory":"1230Mi"}}}]}}}}'
  evidence:
    backtest:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170193
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.148346
          requests:
            cpu: 241m
            memory: 1230Mi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170193
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.148346
          requests:
            cpu: 241m
            memory: 1230Mi
      days: 2
      message: 'Fitted on the 12d1h before the last 2d, which were then replayed;
        its numbers are far from the proposal, so go by the replay: app memory 1230Mi
        against 4Gi'
      start: '2026-12-27T16:00:00Z'
    chart:
      containers:
      - containerName: app
        cpu:
          peak: 0.214902
          percents: 100,98,99,97,98,97,97,98,98,99,99,97,98,99,99,97,99,97,98,98,97,97,98,98,100,97,98,97,98,99,97,98,96,97,99,98,98,97,97,97,99,97,96,98,99,98,97,98,96,98,97,97,97,97,97,99,99,97,97,96,98,97,96,97,98,99,98,98,99,98,99,97,97,99,97,98,97,98,99,97,97,97,97,96
          start: '2026-12-22T15:15:00Z'
          stepSeconds: 7200
        memory:
          peak: 1120763828
          percents: 100,99,100,99,99,99,99,99,100,100,99,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99,99,99,99,100,99,99,100,100,100,99,99,99,99,100,100,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99
          start: '2026-12-15T12:00:00Z'
          stepSeconds: 18000
    configHash: c26b4d863d
    containers:
    - containerName: app
      cpu:
        atPercentile: 0.209437
        lastHour: 0.199205
        margin: 0.15
        mean: 0.199859
        peak: 0.214902
        percentile: 0.99
        rule: cpu-request-percentile
      memory:
        atPercentile: 1120763828
        lastHour: 1101633355
        margin: 0.15
        mean: 1098622852
        oomKilledAt: '2026-12-29T15:15:27Z'
        oomLevel: 1289748480
        peak: 1120763828
        percentile: 1
        rule: an earlier cut that failed
      origin: containers
      requests:
        cpu: 241m
        memory: 1230Mi
    history:
      attribution: OwnerSeries
      coverage: 1
      end: '2026-12-29T15:15:00Z'
      observedSeconds: 604800
      pods: 6
      scrapeIntervalSeconds: 60
      start: '2026-12-22T15:15:00Z'
      windowSeconds: 604800
    keys:
    - key: profile
      source: spec.config or --set
      value: balanced
    notes:
    - message: container app was OOM-killed at 1230Mi, last around 2026-12-29T15:15:27Z;
        its true need is unknown, so it gets at least 1476Mi (oom-bump-ratio)
      reason: OOMKilled
    - message: app.requests.memory regressed at 1230Mi, so the advice is 4Gi or safer
      reason: Setback
    replay:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170709
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.148188
          requests:
            cpu: 241m
            memory: 1230Mi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170709
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.744207
          requests:
            cpu: 241m
            memory: 4Gi
      days: 14
      message: 'The proposed numbers, replayed over the history that gave them: 7d
        of CPU, 14d of memory'
      start: '2026-12-15T15:00:00Z'
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"241m","memory":"4Gi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      averageReplicas: 2.00099
      cpuCores: 0
      cpuPrice: 0.0326
      currency: USD
      memPrice: 0.00435
      memoryGiB: -5.60043
      monthly: -17.78
      proposedAverageReplicas: 2.00099
      replicaHours: 336.167
    scheduling:
      eligibleNodes: 6
      kubernetesVersion: '1.34'
      replicas: 2
      replicasThatFit: 2
  lastUpdateTime: '2026-12-29T15:15:37Z'
  memory:
    followUp:
      baseline:
        app.requests.cpu: '1'
        app.requests.memory: 4Gi
      changes:
      - at: '2026-12-29T15:15:21Z'
        before:
          app.CpuPressure: 0
          app.MemoryPressure: 0
        beforeSeconds: 605721
        cause: Advice
        from:
          app.requests.cpu: '1'
          app.requests.memory: 4Gi
        images:
          app: example.com/app:1
        reachedAt: '2026-12-29T15:15:21Z'
        regression:
          at: '2026-12-29T15:15:37Z'
          message: Container app was OOM-killed in 1 pod since the change, and never
            in the 7d before. The change, at 2026-12-29T15:15:21Z, set app.requests.cpu
            from 1 to 241m, app.requests.memory from 4Gi to 1230Mi. No image changed
          reason: OOMKills
          values:
          - app.requests.memory
        service:
          chosen: auto
        signals:
        - usage
        - pressure
        to:
          app.requests.cpu: 241m
          app.requests.memory: 1230Mi
        toleratedShare: 0.01
      images:
        app: example.com/app:1
      proposed:
        app.requests.cpu:
        - 241m
        app.requests.memory:
        - 1230Mi
        - 4Gi
      realised:
        cpuCoreHours: 0
        cpuPrice: 0.0326
        currency: USD
        memPrice: 0.00435
        memoryGiBHours: 0
        monthly: 53.9
        since: '2026-12-29T15:15:21Z'
        total: 0
        until: '2026-12-29T15:15:21Z'
      setbacks:
      - at: '2026-12-29T15:15:37Z'
        failed: 1230Mi
        value: app.requests.memory
        worked: 4Gi
      usual:
        app.OOMKills: 1
        app.Restarts: 7
      values:
        app.requests.cpu: 241m
        app.requests.memory: 1230Mi
        replicas: '2'
    held:
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 230
      setting: cpu
      upperBound: 248
      value: 241
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 4294967296
      setting: memory
      upperBound: 4294967296
      value: 4294967296
    kills:
    - at: '2026-12-29T15:15:27Z'
      containerName: app
      level: 1289748480
  monthlySaving: -18
  observedAdoptionType: StatusAndAnnotation
  present: app 241m/1230Mi
  proposal:
    containers:
    - containerName: app
      lowerBound:
        cpu: 230m
        memory: 4Gi
      target:
        cpu: 241m
        memory: 4Gi
      uncappedTarget:
        cpu: 241m
        memory: 1476Mi
      upperBound:
        cpu: 248m
        memory: 4Gi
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
        name: sessions
      updatePolicy:
        updateMode: 'Off'
  realised:
    cpuCoreHours: 0
    cpuPrice: 0.0326
    currency: USD
    memPrice: 0.00435
    memoryGiBHours: 0
    monthly: 53.9
    since: '2026-12-29T15:15:21Z'
    total: 0
    until: '2026-12-29T15:15:21Z'
  recommendedInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"241m","memory":"4Gi"}}}]}}}}'
  recommendedValue: "resourceRequest:\n  containers:\n  - containerName: app\n   \
    \ target:\n      cpu: 241m\n      memory: 4Gi\n"
  record: deployment.sessions
  seal: de4eeaf32d033320789777d2b72cffff
  steps:
  - harm: None
    value: app.requests.memory
  summary: app 241m/4Gi
