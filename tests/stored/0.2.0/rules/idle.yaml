apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"analysis.crane.io/v1alpha1","kind":"RecommendationRule","metadata":{"annotations":{},"name":"idle"},"spec":{"namespaceSelector":{"any":true},"recommenders":[{"name":"IdleNode"},{"name":"Volume"},{"name":"Service"}],"resourceSelectors":[{"kind":"Node"},{"kind":"PersistentVolume"},{"kind":"Service"}],"runInterval":"6h"}}
  creationTimestamp: '2026-12-25T16:53:41Z'
  generation: 1
  name: idle
  resourceVersion: '391'
  uid: da5a7334-3529-4918-a68e-4975b9a54f3e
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
  - lastTransitionTime: '2026-12-25T16:53:42Z'
    message: Analytics is ready
    observedGeneration: 1
    reason: AnalyticsReady
    status: 'True'
    type: Ready
  counts:
    byReason:
      RecommendationReady: 6
    failed: 0
    noAdvice: 0
    ready: 6
    total: 6
  lastUpdateTime: '2026-12-25T16:53:42Z'
  nextRunTime: '2026-12-25T22:53:43Z'
  observedGeneration: 1
  recommendations:
  - lastStartTime: '2026-12-25T16:53:41Z'
    message: Success
    name: idle-idlenode-ab1f2eabeb
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-1
      namespace: ''
    uid: e1bcdcf9-9d8d-4780-9038-713f830d0848
  - lastStartTime: '2026-12-25T16:53:41Z'
    message: Success
    name: idle-idlenode-60f94d5d05
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-2
      namespace: ''
    uid: 8ef85318-030c-46a6-8938-bc938678ca21
  - lastStartTime: '2026-12-25T16:53:41Z'
    message: Success
    name: idle-idlenode-21c26ea8ea
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-3
      namespace: ''
    uid: eb6e450c-08c9-4a68-93a4-c82902fd9db0
  - lastStartTime: '2026-12-25T16:53:41Z'
    message: Success
    name: idle-idlenode-17c03c34eb
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-4
      namespace: ''
    uid: b63e34a3-dd32-4345-a919-3c4f914122ae
  - lastStartTime: '2026-12-25T16:53:41Z'
    message: Success
    name: idle-idlenode-d5828141fe
    namespace: crane-system
    targetRef:
      apiVersion: v1
      kind: Node
      name: node-5
      namespace: ''
    uid: c29550bf-813e-4033-9ae9-1c044d888956
  - lastStartTime: '2026-12-25T16:53:41Z'
    message: Success
    name: idle-service-3a6b958ce7
    namespace: default
    targetRef:
      apiVersion: v1
      kind: Service
      name: kubernetes
      namespace: default
    uid: 9185e756-d269-4ae0-b328-baeb071b0921
  runNumber: 1
  sealKey: f7578a0cbed28c9f7b75b0bfa2e40e50
---
apiVersion: analysis.crane.io/v1alpha1
kind: Recommendation
metadata:
  annotations:
    analysis.crane.io/last-start-time: '2026-12-25 16:53:41'
    analysis.crane.io/message: Success
    analysis.crane.io/run-number: '1'
  creationTimestamp: '2026-12-25T16:53:41Z'
  generation: 1
  labels:
    analysis.crane.io/recommendation-rule-name: idle
    analysis.crane.io/recommendation-rule-recommender: IdleNode
    analysis.crane.io/recommendation-rule-uid: da5a7334-3529-4918-a68e-4975b9a54f3e
    analysis.crane.io/recommendation-target-kind: Node
    analysis.crane.io/recommendation-target-name: node-1
    analysis.crane.io/recommendation-target-version: v1
    kubernetes.io/hostname: node-1
  name: idle-idlenode-ab1f2eabeb
  namespace: crane-system
  ownerReferences:
  - apiVersion: analysis.crane.io/v1alpha1
    blockOwnerDeletion: false
    controller: false
    kind: RecommendationRule
    name: idle
    uid: da5a7334-3529-4918-a68e-4975b9a54f3e
  resourceVersion: '385'
  uid: e1bcdcf9-9d8d-4780-9038-713f830d0848
spec:
  adoptionType: Status
  completionStrategy:
    completionStrategyType: Once
  targetRef:
    apiVersion: v1
    kind: Node
    name: node-1
    namespace: ''
  type: IdleNode
status:
  action: None
  conditions:
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: Recommendation is ready
    reason: RecommendationReady
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: 'Node node-1 is not idle: it runs 7 pods besides those of DaemonSets'
    reason: InUse
    status: 'False'
    type: Idle
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: A deletion cannot be undone, so a person must decide
    reason: NeedsAPerson
    status: 'False'
    type: SafeToApply
  - lastTransitionTime: '2026-12-25T16:53:41Z'
    message: The last run completed
    reason: UpToDate
    status: 'False'
    type: Stale
  description: 'Node node-1 is not idle: it runs 7 pods besides those of DaemonSets.'
  lastUpdateTime: '2026-12-25T16:53:41Z'
  observedAdoptionType: Status
  seal: 66d609373066f4d73ce49abcaaf128ad
  summary: keep
