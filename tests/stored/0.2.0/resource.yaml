apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"analysis.crane.io/v1alpha1","kind":"Analytics","metadata":{"annotations":{},"name":"requests","namespace":"default"},"spec":{"completionStrategy":{"completionStrategyType":"Periodical","periodSeconds":86400},"resourceSelectors":[{"apiVersion":"apps/v1","kind":"Deployment"},{"apiVersion":"apps/v1","kind":"StatefulSet"},{"apiVersion":"apps/v1","kind":"DaemonSet"},{"apiVersion":"batch/v1","kind":"CronJob"}],"type":"Resource"}}
  creationTimestamp: '2026-12-25T16:53:41Z'
  generation: 1
  name: requests
  namespace: default
  resourceVersion: '558'
  uid: 622f6436-511d-4ae4-9576-49b69746e27c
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
  - lastTransitionTime: '2026-12-25T16:53:45Z'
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
  lastUpdateTime: '2026-12-25T16:54:31Z'
  nextRunTime: '2026-12-26T16:54:32Z'
  observedGeneration: 1
  realised:
    cpuCoreHours: 0
    memoryGiBHours: 0
    monthly: 427.91
    total: 0
  recommendations:
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: 'NoMetrics: Prometheus has no container_cpu_usage_seconds_total or container_memory_working_set_bytes series for its containers in the last 14d; `sizewright doctor` checks the scrape'
    name: requests-resource-72e9803110
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: reviews
      namespace: default
    uid: 592be43c-fed7-492a-87c6-1e540a4844f2
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-bf0433418f
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: catalog
      namespace: default
    uid: 579e3ed7-9a59-406e-8cea-ad0420c0002b
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-4c130ccfa1
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: checkout
      namespace: default
    uid: 9fc3694b-d5ed-4be8-a192-30d2452b861a
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-03a38625a2
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: mailer
      namespace: default
    uid: 23f6165b-26f8-44e7-8b2a-a52c3a70da84
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-df53b29a3d
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: nginx-deployment
      namespace: default
    uid: c1567fa8-8386-4e66-ae4a-70e173b61530
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-30eff5e82d
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: search
      namespace: default
    uid: c7ed9dd1-c91c-46c6-b4a9-fadeb69fbf58
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-d95ec7e43c
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: sessions
      namespace: default
    uid: 1a872503-e546-4c21-8e90-3c15eeeb7de1
  - lastStartTime: '2026-12-25T16:54:28Z'
    message: Success
    name: requests-resource-f108e4483a
    namespace: default
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: storefront
      namespace: default
    uid: 179b7e77-9e6d-4d96-8c86-c8d150e19ee2
  saving:
    cpuCores: 3.67882
    memoryGiB: -3.23598
    monthly: 71.12
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-25T16:53:45Z'
  generation: 3
  labels:
    analysis.crane.io/analytics-name: requests
    analysis.crane.io/analytics-type: Resource
    analysis.crane.io/analytics-uid: 622f6436-511d-4ae4-9576-49b69746e27c
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: sessions
    analysis.crane.io/recommendation-target-namespace: default
    team: accounts
    tier: backend
  name: requests-resource-d95ec7e43c
  namespace: default
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: requests
    uid: 622f6436-511d-4ae4-9576-49b69746e27c
  resourceVersion: '513'
  uid: 1a872503-e546-4c21-8e90-3c15eeeb7de1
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
  - lastTransitionTime: '2026-12-25T16:53:43Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T16:53:43Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T16:53:43Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T16:53:43Z'
    message: 2 of 2 pods fit
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T16:53:43Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  - lastTransitionTime: '2026-12-25T16:53:43Z'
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
  summary: app 241m/4Gi
