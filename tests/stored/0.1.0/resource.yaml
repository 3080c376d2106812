apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  creationTimestamp: '2026-12-25T07:22:31Z'
  generation: 1
  name: resource
  namespace: shop
  resourceVersion: '258'
  uid: 5cb50996-ffd6-4079-9363-4eb122e8317f
spec:
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 3600
  config:
    dead-band: 10%
    replicas.default-min-replicas: 3
  resourceSelectors:
  - apiVersion: apps/v1
    kind: Deployment
    labelSelector:
      matchExpressions:
      - key: tier
        operator: In
        values:
        - web
  type: Resource
status:
  conditions:
  - lastTransitionTime: '2026-12-25T07:22:31Z'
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
  lastUpdateTime: '2026-12-25T07:22:31Z'
  nextRunTime: '2026-12-25T08:22:32Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-25T07:22:31Z'
    message: Success
    name: resource-resource-4611fdf654
    namespace: shop
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
      namespace: shop
    uid: e08366f3-a09b-4306-a507-64b2b6608f2e
  saving:
    cpuCores: -7.8
    memoryGiB: 5.32617
    monthly: -155.27
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-25T07:22:31Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: resource
    analysis.crane.io/analytics-type: Resource
    analysis.crane.io/analytics-uid: 5cb50996-ffd6-4079-9363-4eb122e8317f
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: web
    analysis.crane.io/recommendation-target-namespace: shop
    tier: web
  name: resource-resource-4611fdf654
  namespace: shop
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: resource
    uid: 5cb50996-ffd6-4079-9363-4eb122e8317f
  resourceVersion: '257'
  uid: e08366f3-a09b-4306-a507-64b2b6608f2e
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
  type: Resource
status:
  action: Patch
  conditions:
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: 6 of 6 pods fit; maxReplicas 50 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  currentInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"1Gi"}}}]}}}}'
  evidence:
    autoscaler:
      name: web
      settings: 2-50 at 80%
    backtest:
      containers:
      - containerName: app
        present:
          cpuTimeAboveRequest: 0.573944
          cpuUnused: 0.164931
          limits:
            memory: 1Gi
          memoryDaysAboveLimit: 0
          memoryDaysAboveRequest: 0
          memoryUnused: 0.902344
          requests:
            cpu: '1'
            memory: 1Gi
        proposed:
          cpuTimeAboveRequest: 0
          cpuUnused: 0.477813
          limits:
            memory: 1Gi
          memoryDaysAboveLimit: 0
          memoryDaysAboveRequest: 0
          memoryUnused: 0.130435
          requests:
            cpu: 2300m
            memory: 115Mi
      days: 2
      message: Fitted on the 5d1h before the last 2d, which were then replayed
      start: '2026-12-23T08:00:00Z'
    chart:
      containers:
      - containerName: app
        cpu:
          peak: 1.99996
          percents: 74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53
          start: '2026-12-18T07:20:00Z'
          stepSeconds: 7200
        memory:
          peak: 104858000
          percents: 100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100,100
          start: '2026-12-18T05:00:00Z'
          stepSeconds: 10800
    configHash: 3eb2a12afc
    containers:
    - containerName: app
      cpu:
        atPercentile: 1.99966
        margin: 0.15
        mean: 1.19965
        peak: 1.99996
        percentile: 0.99
        rule: cpu-request-percentile
      limits:
        memory: 1Gi
      memory:
        atPercentile: 104858000
        margin: 0.15
        mean: 104858000
        peak: 104858000
        percentile: 1
        rule: mem-request-percentile
      origin: containers
      requests:
        cpu: '1'
        memory: 1Gi
    history:
      attribution: PodNames
      coverage: 1
      end: '2026-12-25T07:20:00Z'
      observedSeconds: 604800
      pods: 6
      scrapeIntervalSeconds: 60
      start: '2026-12-18T07:20:00Z'
      windowSeconds: 604800
    notes:
    - message: 'HPA web scales on these requests: change its cpu target from 80% to 35% in the same merge'
      reason: HpaTarget
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"2300m","memory":"115Mi"},"limits":{"memory":"1Gi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      averageReplicas: 6
      cpuCores: -7.8
      cpuPrice: 0.03
      memPrice: 0.004
      memoryGiB: 5.32617
      monthly: -155.27
      proposedAverageReplicas: 6
      replicaHours: 1008
    scheduling:
      eligibleNodes: 1
      kubernetesVersion: '1.34'
      maxReplicasFit: false
      replicas: 6
      replicasThatFit: 6
  lastUpdateTime: '2026-12-25T07:22:31Z'
  observedAdoptionType: StatusAndAnnotation
  proposal:
    containers:
    - containerName: app
      limits:
        memory: 1Gi
      lowerBound:
        cpu: 1380m
        memory: 115Mi
      target:
        cpu: 2300m
        memory: 115Mi
      uncappedTarget:
        cpu: 2300m
        memory: 115Mi
      upperBound:
        cpu: 2300m
        memory: 115Mi
    effectiveHPA:
      behavior:
        scaleDown:
          policies:
          - periodSeconds: 15
            type: Percent
            value: 100
          selectPolicy: Max
          stabilizationWindowSeconds: 600
        scaleUp:
          policies:
          - periodSeconds: 15
            type: Pods
            value: 4
          - periodSeconds: 15
            type: Percent
            value: 100
          selectPolicy: Max
          stabilizationWindowSeconds: 0
      maxReplicas: 50
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 35
            type: Utilization
        type: Resource
      minReplicas: 2
      scaleStrategy: Preview
      scaleTargetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web
    verticalPodAutoscaler:
      resourcePolicy:
        containerPolicies:
        - containerName: app
          controlledResources:
          - memory
          maxAllowed:
            memory: 115Mi
          minAllowed:
            memory: 115Mi
      targetRef:
        apiVersion: apps/v1
        kind: Deployment
        name: web
      updatePolicy:
        updateMode: 'Off'
  recommendedInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"2300m","memory":"115Mi"}}}]}}}}'
  recommendedValue: |
    resourceRequest:
      containers:
      - containerName: app
        target:
          cpu: 2300m
          memory: 115Mi
  summary: HPA 2-50 at 35%, app 2300m/115Mi
