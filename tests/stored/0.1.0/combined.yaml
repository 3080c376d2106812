apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  creationTimestamp: '2026-12-25T07:22:32Z'
  generation: 1
  name: combined
  namespace: crane-system
  resourceVersion: '264'
  uid: 0b3961ed-79de-471c-9513-06f9410feee0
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
  type: Combined
status:
  conditions:
  - lastTransitionTime: '2026-12-25T07:22:32Z'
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
  lastUpdateTime: '2026-12-25T07:22:32Z'
  nextRunTime: '2026-12-25T08:22:33Z'
  nodes:
    drainableAfter: 0
    drainableToday: 1
    drainableTodayNames:
    - node-1
    extraNodesNeeded: 0
    message: Of 1 nodes, 1 could be drained today and 0 after the proposals
    nodes: 1
    pinned:
      NoRoom: 1
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-25T07:22:32Z'
    message: Success
    name: combined-combined-4611fdf654
    namespace: crane-system
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
      namespace: shop
    uid: 0c341164-14cd-4c5b-8fc7-4d3c68a3f8e3
  saving:
    cpuCores: -8.48909
    memoryGiB: 4.37281
    monthly: -173.14
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-25T07:22:32Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: combined
    analysis.crane.io/analytics-type: Combined
    analysis.crane.io/analytics-uid: 0b3961ed-79de-471c-9513-06f9410feee0
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: web
    analysis.crane.io/recommendation-target-namespace: shop
    tier: web
  name: combined-combined-4611fdf654
  namespace: crane-system
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: combined
    uid: 0b3961ed-79de-471c-9513-06f9410feee0
  resourceVersion: '263'
  uid: 0c341164-14cd-4c5b-8fc7-4d3c68a3f8e3
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
  type: Combined
status:
  action: Patch
  conditions:
  - lastTransitionTime: '2026-12-25T07:22:32Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T07:22:32Z'
    message: its busiest hour has 4.9 times the CPU of its quietest (12 and 2.44 cores), and fluctuation-threshold is 1.5
    reason: LoadFluctuates
    status: 'True'
    type: Elastic
  - lastTransitionTime: '2026-12-25T07:22:32Z'
    message: the cpu usage of container app has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T07:22:32Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T07:22:32Z'
    message: 6 of 6 pods fit; maxReplicas 72 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T07:22:32Z'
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
          cpuUnused: 0.699743
          limits:
            memory: 1Gi
          memoryDaysAboveLimit: 0
          memoryDaysAboveRequest: 0
          memoryUnused: 0.130435
          requests:
            cpu: '1'
            memory: 115Mi
      days: 2
      message: Fitted on the 5d1h before the last 2d, which were then replayed
      replicas:
        autoscaler:
          replicaHours: 689.567
          settings: HPA 4-72 at 50%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 436.283
          settings: HPA 2-50 at 80%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        replicas:
          replicaHours: 1136
          settings: 24 replicas
          timeOverloaded: 0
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
      load:
        forecast:
          peak: 11.9998
          percents: 74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53
          start: '2026-12-25T07:20:00Z'
          stepSeconds: 7200
        presentPodRequestCores: 1
        upper:
          peak: 11.9998
          percents: 74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53
          start: '2026-12-25T07:20:00Z'
          stepSeconds: 7200
        usage:
          peak: 11.9998
          percents: 74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53,74,91,100,100,98,86,67,47,30,23,34,53
          start: '2026-12-18T07:20:00Z'
          stepSeconds: 7200
    configHash: 3eb2a12afc
    containers:
    - containerName: app
      cpu:
        atPercentile: 0.499914
        margin: 0.15
        mean: 0.299912
        peak: 0.49999
        percentile: 0.99
        rule: dead-band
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
    forecast:
      estimator: last-day 60%, daily-profile 12%, weekly-profile 12%, shifted-profile 12%
      peakCores: 11.9998
      periodSeconds: 86400
      reason: 'A daily cycle: the autocorrelation at one day is 0.98.'
      relativeError: 1.35564
      upperPeakCores: 11.9998
    history:
      attribution: PodNames
      coverage: 1
      end: '2026-12-25T07:20:00Z'
      observedSeconds: 604800
      pods: 6
      scrapeIntervalSeconds: 60
      start: '2026-12-18T07:20:00Z'
      windowSeconds: 604800
    replicas:
      currentReplicas: 6
      highCores: 11.9612
      lowCores: 2.43879
      peakCores: 11.9998
      percentileCores: 11.9391
      podP99Cores: 0.499914
      podRequestCores: 1
      rules:
        averageUtilization: pod P99
        maxReplicas: max-replicas-factor
        minReplicas: max-cpu-target-utilization
        replicas: cpu-target-utilization
    resize:
      inPlace: true
      message: Running pods can take it without a restart
      patch: '{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"115Mi"},"limits":{"memory":"1Gi"}}}]}}'
      proposedQosClass: Burstable
      qosClass: Burstable
    saving:
      averageReplicas: 6
      cpuCores: -8.48909
      cpuPrice: 0.03
      memPrice: 0.004
      memoryGiB: 4.37281
      monthly: -173.14
      proposedAverageReplicas: 14.4891
      replicaHours: 1008
    scheduling:
      eligibleNodes: 1
      kubernetesVersion: '1.34'
      maxReplicasFit: false
      replicas: 6
      replicasThatFit: 6
  lastUpdateTime: '2026-12-25T07:22:32Z'
  observedAdoptionType: StatusAndAnnotation
  proposal:
    containers:
    - containerName: app
      limits:
        memory: 1Gi
      lowerBound:
        cpu: 345m
        memory: 115Mi
      target:
        cpu: '1'
        memory: 115Mi
      uncappedTarget:
        cpu: 995m
        memory: 115Mi
      upperBound:
        cpu: '1'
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
      maxReplicas: 72
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 50
            type: Utilization
        type: Resource
      minReplicas: 4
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
        name: web
    replicas: 24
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
  recommendedInfo: '{"spec":{"template":{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"1","memory":"115Mi"}}}]}}}}'
  recommendedValue: |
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
      maxReplicas: 72
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 50
            type: Utilization
        type: Resource
      minReplicas: 4
      prediction:
        predictionAlgorithm:
          algorithmType: dsp
          dsp:
            historyLength: 7d
            sampleInterval: 1m
        predictionWindowSeconds: 3600
    replicasRecommendation:
      replicas: 24
    resourceRequest:
      containers:
      - containerName: app
        target:
          cpu: '1'
          memory: 115Mi
  summary: 24 replicas, HPA 4-72 at 50%, app 1/115Mi
