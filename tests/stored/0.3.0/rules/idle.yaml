apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"apiVersion":"analysis.crane.io/v1alpha1","kind":"RecommendationRule","metadata":{"annotations":{},"name":"idle"},"spec":{"namespaceSelector":{"any":true},"recommenders":[{"name":"IdleNode"},{"name":"Volume"},{"name":"Service"}],"resourceSelectors":[{"kind":"Node"},{"kind":"PersistentVolume"},{"kind":"Service"}],"runInterval":"6h"}}

      '
  creationTimestamp: '2026-12-29T15:15:38Z'
  generation: 1
  name: idle
  resourceVersion: '484'
  uid: ee79cb78-5d44-4931-ac02-b8a0105f2f62
spec:
  namespaceSelector:
    any: true
  recommenders:
  - name: IdleNode
  - name: Volume
  - name: Service
  resourceSelectors:
  - kind: Node
  - kind: PersistentVolume
  - kind: Service
  runInterval: 6h
status:
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: Analytics is ready
    observedGeneration: 1
    reason: AnalyticsReady
    status: 'True'
    type: Ready
  counts:
    byReason:
      RecommendationReady: 8
    failed: 0
    noAdvice: 0
    ready: 8
    total: 8
  lastUpdateTime: '2026-12-29T15:15:38Z'
  nextRunTime: '2026-12-29T21:15:39Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-3169270a41
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: gpu-1
      namespace: ''
    uid: 1575da5c-6266-43a8-a1fc-979d393b4488
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-ab1f2eabeb
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-1
      namespace: ''
    uid: d456359b-fc8d-4304-a42f-7295fdae9740
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-60f94d5d05
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-2
      namespace: ''
    uid: b2196304-5781-4fb0-8d37-9899f1c4fb25
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-21c26ea8ea
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-3
      namespace: ''
    uid: ce6e97c1-583d-40d5-9288-ffe4d6dde993
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-17c03c34eb
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-4
      namespace: ''
    uid: 360c8e0b-4c48-4160-87b7-aade64d8f814
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-d5828141fe
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-5
      namespace: ''
    uid: 22f8d75e-1aba-4a2a-8c18-86480c2c6612
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-idlenode-0b8b7f2801
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-6
      namespace: ''
    uid: 6c8d640c-c263-4deb-87ed-0c63b8cfbd6b
  - lastStartTime: '2026-12-29T15:15:38Z'
    message: Success
    name: idle-service-3a6b958ce7
    namespace: default
    targetRef:
      apiVersion: v1
      kind: Service
      name: kubernetes
      namespace: default
    uid: 6a058b5f-6174-477f-a6c8-28f9740ec20d
  runNumber: 1
  sealKey: 090bfe84953a78b7e6e7755f82b9a08b
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  annotations:
    analysis.crane.io/last-start-time: '2026-12-29 15:15:38'
    analysis.crane.io/message: Success
    analysis.crane.io/run-number: '1'
  creationTimestamp: '2026-12-29T15:15:38Z'
  generation: 1
  labels:
    analysis.crane.io/recommendation-rule-name: idle
    analysis.crane.io/recommendation-rule-recommender: IdleNode
    analysis.crane.io/recommendation-rule-uid: ee79cb78-5d44-4931-ac02-b8a0105f2f62
    analysis.crane.io/recommendation-target-kind: Node
    analysis.crane.io/recommendation-target-name: gpu-1
    analysis.crane.io/recommendation-target-version: v1
    eks.amazonaws.com/nodegroup: gpu
    kubernetes.io/hostname: gpu-1
    node.kubernetes.io/instance-type: gpu-8
  name: idle-idlenode-3169270a41
  namespace: crane-system
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: RecommendationRule
    name: idle
    uid: ee79cb78-5d44-4931-ac02-b8a0105f2f62
  resourceVersion: '476'
  uid: 1575da5c-6266-43a8-a1fc-979d393b4488
spec:
  adoptionType: Status
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: v1
    kind: Node
    name: gpu-1
    namespace: ''
  type: IdleNode
status:
  action: None
  brief: 'keep: not idle for long'
  conditions:
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: 'Node gpu-1 is unused: it runs no pods but those of DaemonSets. Sizewright
      has seen no use since 2026-12-29T15:15:38Z, which is less than idle-length (7d)'
    reason: NotIdleLongEnough
    status: 'False'
    type: Idle
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: Only a person can decide to give something up
    reason: NeedsAPerson
    status: 'False'
    type: SafeToApply
  - lastTransitionTime: '2026-12-29T15:15:38Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  costChange: 0
  description: 'Node gpu-1 is unused: it runs no pods but those of DaemonSets. Sizewright
    has seen no use since 2026-12-29T15:15:38Z, which is less than idle-length (7d).'
  lastUpdateTime: '2026-12-29T15:15:38Z'
  memory:
    idle:
      since: '2026-12-29T15:15:38Z'
      uid: 9a60fca3-0a63-4bf1-b6cc-ec38ac151385
  observedAdoptionType: Status
  seal: 53a4acf8f534179cb6e65ff712c45ec6
  summary: 'keep: not idle for long'
