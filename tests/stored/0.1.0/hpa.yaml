apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  creationTimestamp: '2026-12-25T07:22:31Z'
  generation: 1
  name: hpa
  namespace: shop
  resourceVersion: '252'
  uid: da46651f-cede-4d0b-baf5-68a5fccaf10d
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
  type: HPA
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
    name: hpa-hpa-4611fdf654
    namespace: shop
    targetRef:
      apiVersion: apps/v1
      kind: Deployment
      name: web
      namespace: shop
    uid: 7d573348-a2ee-4deb-8e67-17a98880ccca
  saving:
    cpuCores: -3.86706
    memoryGiB: -3.86706
    monthly: -95.98
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  creationTimestamp: '2026-12-25T07:22:31Z'
  generation: 1
  labels:
    analysis.crane.io/analytics-name: hpa
    analysis.crane.io/analytics-type: HPA
    analysis.crane.io/analytics-uid: da46651f-cede-4d0b-baf5-68a5fccaf10d
    analysis.crane.io/recommendation-target-kind: Deployment
    analysis.crane.io/recommendation-target-name: web
    analysis.crane.io/recommendation-target-namespace: shop
    tier: web
  name: hpa-hpa-4611fdf654
  namespace: shop
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: Analytics
    name: hpa
    uid: da46651f-cede-4d0b-baf5-68a5fccaf10d
  resourceVersion: '251'
  uid: 7d573348-a2ee-4deb-8e67-17a98880ccca
spec:
  adoptionType: StatusAndAnnotation
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: shop
  type: HPA
status:
  action: None
  conditions:
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: its busiest hour has 4.9 times the CPU of its quietest (12 and 2.44 cores), and fluctuation-threshold is 1.5
    reason: LoadFluctuates
    status: 'True'
    type: Elastic
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: its CPU usage has 7d of history, and confident-history-length is 3d
    reason: EnoughHistory
    status: 'False'
    type: LowConfidence
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: The namespace admits the proposal as it is
    reason: Admissible
    status: 'True'
    type: Admissible
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: 6 of 6 pods fit; maxReplicas 48 would not
    reason: Fits
    status: 'True'
    type: Schedulable
  - lastTransitionTime: '2026-12-25T07:22:31Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  currentInfo: '{}'
  evidence:
    autoscaler:
      name: web
      settings: 2-50 at 80%
    backtest:
      days: 2
      message: Fitted on the 5d1h before the last 2d, which were then replayed
      replicas:
        autoscaler:
          replicaHours: 469.767
          settings: HPA 4-48 at 75%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
        present:
          replicaHours: 436.283
          settings: HPA 2-50 at 80%
          timeAtMaxReplicas: 0
          timeOverloaded: 0
      start: '2026-12-23T08:00:00Z'
    chart:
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
      podP99Cores: 1.99966
      podRequestCores: 1
      rules:
        averageUtilization: max-cpu-target-utilization
        maxReplicas: max-replicas-factor
        minReplicas: max-cpu-target-utilization
        replicas: cpu-target-utilization
    saving:
      averageReplicas: 6
      cpuCores: -3.86706
      cpuPrice: 0.03
      memPrice: 0.004
      memoryGiB: -3.86706
      monthly: -95.98
      proposedAverageReplicas: 9.86706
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
      maxReplicas: 48
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 75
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
  recommendedInfo: '{}'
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
      maxReplicas: 48
      metrics:
      - resource:
          name: cpu
          target:
            averageUtilization: 75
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
  summary: HPA 4-48 at 75%
