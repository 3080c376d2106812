apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"analysis.crane.io/v1alpha1","kind":"RecommendationRule","metadata":{"annotations":{},"name":"fleet"},"spec":{"namespaceSelector":{"any":true,"excludeNames":["kube-*"]},"recommenders":[{"name":"Resource"}],"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"apps/v1","kind":"StatefulSet"}],"runInterval":"1d"}}
  creationTimestamp: '2026-12-25T16:53:41Z'
  generation: 1
  name: fleet
  resourceVersion: '565'
  uid: 6b450333-d428-40f3-83a1-399888eabdad
spec:
  namespaceSelector:
    any: true
    excludeNames:
    - kube-*
  recommenders:
  - name: Resource
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
  - apiVersion: apps/v1
    kind: StatefulSet
  runInterval: 1d
status:
  conditions:
  - lastTransitionTime: '2026-12-25T16:53:43Z'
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
  lastUpdateTime: '2026-12-25T16:54:31Z'
  nextRunTime: '2026-12-26T16:54:32Z'
  nodes:
    drainableAfter: 2
    drainableAfterNames:
    - node-1
    - node-2
    drainableToday: 2
    drainableTodayNames:
    - node-3
    - node-4
    extraNodesNeeded: 0
    message: Of 5 nodes, 2 could be drained today and 2 after the proposals
    nodes: 5
    pinned:
      NoRoom: 1
      TakesPods: 2
  observedGeneration: 1
  realised:
    cpuCoreHours: 0
    memoryGiBHours: 0
    monthly: 427.91
    total: 0
  recommendations:
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total or container_memory_working_set_bytes series for its containers in the last 14d; `sizewright doctor` checks the scrape'
    name: fleet-resource-9bd35df0c1
    namespace: crane-system
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: sizewright
      namespace: crane-system
    uid: 41643297-5f89-438d-a3c0-86cf9dde5ae5
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total or container_memory_working_set_bytes series for its containers in the last 14d; `sizewright doctor` checks the scrape'
    name: fleet-resource-95e74f30a0
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: reviews
      namespace: default
    uid: 30dc5afe-9156-4327-935a-d459796a63df
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-cad958c34e
    namespace: billing
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: invoices
      namespace: billing
    uid: 6e56c355-645a-4871-9204-114735078b27
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-e13e9c5dc1
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: catalog
      namespace: default
    uid: 7344418a-edba-4aaa-b6b9-ec3deb497f55
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-38628dfb74
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: checkout
      namespace: default
    uid: db5ab7bd-9872-4c11-b2a6-deeb45f6b1c6
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-aca54f8447
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: mailer
      namespace: default
    uid: 7878d526-727a-4958-84fd-6bde9fb03f12
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-bef7b1d0ae
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: nginx-deployment
      namespace: default
    uid: 4e3527a0-02c7-40e1-ad29-13f0a0fd3da1
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-812d454718
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: search
      namespace: default
    uid: ccc7456e-8b5e-4483-a812-40d941199856
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-b6cc311519
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: sessions
      namespace: default
    uid: 5d4b448e-c437-45eb-b143-373a932ee5f7
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: fleet-resource-65031a3239
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: 70ab8696-e7c3-4fc4-9971-8086cef55641
  runNumber: 4
  saving:
    cpuCores: 3.67882
    memoryGiB: -3.23598
    monthly: 71.12
  sealKey: 7a4b846eb5d41dc66bfe71546f85a770
  unsafeSaving:
    cpuCores: 0.532389
    memoryGiB: 1.34294
    monthly: 15.58
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  annotations:
    analysis.crane.io/last-start-time: '2026-12-25 16:54:02'
    analysis.crane.io/message: Success
    analysis.crane.io/run-number: '3'
  creationTimestamp: '2026-12-25T16:53:43Z'
  generation: 3
  labels:
    analysis.crane.io/recommendation-rule-name: fleet
    analysis.crane.io/recommendation-rule-recommender: Resource
    analysis.crane.io/recommendation-rule-uid: 6b450333-d428-40f3-83a1-399888eabdad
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
    uid: 6b450333-d428-40f3-83a1-399888eabdad
  resourceVersion: '514'
  uid: 5d4b448e-c437-45eb-b143-373a932ee5f7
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
    at: '2026-12-25T16:53:48Z'
    beforeSeconds: 608028
    cause: Advice
    from:
      app.requests.cpu: '1'
      app.requests.memory: 4Gi
    images:
      app: example.com/app:1
    reachedAt: '2026-12-25T16:53:48Z'
    regression:
      at: '2026-12-25T16:54:02Z'
      message: 'Advice was applied at 2026-12-25T16:53:48Z: app.requests.cpu from 1 to 241m, app.requests.memory from 4Gi to 1230Mi. Since then, against the 7d1h before it, pods that were OOM-killed in container app: 1 against 0. No image changed'
      reason: OOMKills
      values:
      - app.requests.memory
    to:
      app.requests.cpu: 241m
      app.requests.memory: 1230Mi
    toleratedShare: 0.01
  conditions:
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: 2 of 2 pods fit
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: Replayed over 14d, CPU was above the request 0.0% of the time, memory was above the request on 0 days
    reason: NoObjection
    status: 'True'
    type: SafeToApply
  - lastTransitionTime: '2026-12-25T16:54:02Z'
    message: 'Advice was applied at 2026-12-25T16:53:48Z: app.requests.cpu from 1 to 241m, app.requests.memory from 4Gi to 1230Mi. Since then, against the 7d1h before it, pods that were OOM-killed in container app: 1 against 0. No image changed'
    reason: OOMKills
    status: 'True'
    type: Regressed
  currentInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"241m","memory":"1230Mi"}}}]}}}}'
  evidence:
    backtest:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170148
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.148745
          requests:
            cpu: 241m
            memory: 1230Mi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170148
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.148745
          requests:
            cpu: 241m
            memory: 1230Mi
      days: 2
      message: 'Fitted on the 12d1h before the last 2d, which were then replayed; its numbers are far from the proposal, so go by the replay: app memory 1230Mi against 4Gi'
      start: '2026-12-23T17:00:00Z'
    chart:
      containers:
      - containerName: app
        cpu:
          peak: 0.215285
          percents: 98,98,98,97,96,97,98,98,97,97,98,98,98,97,98,97,97,98,98,98,97,97,98,97,98,97,97,99,97,98,97,97,96,98,98,99,97,97,97,97,99,97,96,99,98,97,99,98,98,98,97,98,97,99,96,100,98,97,97,98,95,96,97,98,100,99,98,98,98,98,99,97,97,98,98,98,98,98,100,97,98,98,96,97
          start: '2026-12-18T16:50:00Z'
          stepSeconds: 7200
        memory:
          peak: 1120763828
          percents: 100,99,100,99,99,99,99,99,100,100,99,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99,99,99,99,100,99,99,100,100,100,99,99,99,99,100,100,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,99,100,99,99,99,99,99
          start: '2026-12-11T13:00:00Z'
          stepSeconds: 18000
    configHash: f865256c77
    containers:
    - containerName: app
      cpu:
        atPercentile: 0.209486
        lastHour: 0.199369
        margin: 0.15
        mean: 0.199895
        peak: 0.215285
        percentile: 0.99
        rule: cpu-request-percentile
      memory:
        atPercentile: 1120763828
        lastHour: 1097017407
        margin: 0.15
        mean: 1098448945
        oomKilledAt: '2026-12-25T16:53:54Z'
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
      end: '2026-12-25T16:50:00Z'
      observedSeconds: 604800
      pods: 6
      scrapeIntervalSeconds: 60
      start: '2026-12-18T16:50:00Z'
      windowSeconds: 604800
    notes:
    - message: container app was OOM-killed at 1230Mi, last around 2026-12-25T16:53:54Z; its true need is unknown, so it gets at least 1476Mi (oom-bump-ratio)
      reason: OOMKilled
    - message: app.requests.memory regressed at 1230Mi, so the advice is 4Gi or safer
      reason: Setback
    replay:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170559
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.148323
          requests:
            cpu: 241m
            memory: 1230Mi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.170559
          memoryDaysAboveRequest: 0
          memoryTimeAboveRequest: 0
          memoryUnused: 0.744247
          requests:
            cpu: 241m
            memory: 4Gi
      days: 14
      message: The proposed numbers, replayed over all 14d1h of history
      start: '2026-12-11T16:00:00Z'
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"241m","memory":"4Gi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      averageReplicas: 2.00099
      cpuCores: 0
      cpuPrice: 0.03
      memPrice: 0.004
      memoryGiB: -5.60043
      monthly: -16.35
      proposedAverageReplicas: 2.00099
      replicaHours: 336.167
    scheduling:
      eligibleNodes: 5
      kubernetesVersion: '1.34'
      replicas: 2
      replicasThatFit: 2
  lastUpdateTime: '2026-12-25T16:54:02Z'
  memory:
    followUp:
      baseline:
        app.requests.cpu: '1'
        app.requests.memory: 4Gi
      changes:
      - at: '2026-12-25T16:53:48Z'
        beforeSeconds: 608028
        cause: Advice
        from:
          app.requests.cpu: '1'
          app.requests.memory: 4Gi
        images:
          app: example.com/app:1
        reachedAt: '2026-12-25T16:53:48Z'
        regression:
          at: '2026-12-25T16:54:02Z'
          message: 'Advice was applied at 2026-12-25T16:53:48Z: app.requests.cpu from 1 to 241m, app.requests.memory from 4Gi to 1230Mi. Since then, against the 7d1h before it, pods that were OOM-killed in container app: 1 against 0. No image changed'
          reason: OOMKills
          values:
          - app.requests.memory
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
        memoryGiBHours: 0
        monthly: 49.59
        since: '2026-12-25T16:53:48Z'
        total: 0
        until: '2026-12-25T16:53:48Z'
      setbacks:
      - at: '2026-12-25T16:54:02Z'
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
      lowerBound: 231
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
    - at: '2026-12-25T16:53:54Z'
      containerName: app
      level: 1289748480
  monthlySaving: -16
  observedAdoptionType: StatusAndAnnotation
  present: app 241m/1230Mi
  proposal:
    containers:
    - containerName: app
      lowerBound:
        cpu: 231m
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
    memoryGiBHours: 0
    monthly: 49.59
    since: '2026-12-25T16:53:48Z'
    total: 0
    until: '2026-12-25T16:53:48Z'
  recommendedInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"241m","memory":"4Gi"}}}]}}}}'
  recommendedValue: |
    resourceRequest:
      containers:
      - containerName: app
        target:
          cpu: 241m
          memory: 4Gi
  seal: c6cebe2c3573853bf2b9fefed2194798
  summary: app 241m/4Gi
