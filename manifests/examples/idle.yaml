# Nodes, volumes and load balancers that nothing has used for a week. Nothing is ever deleted.
apiVersion: analysis.crane.io/v1alpha1
kind: RecommendationRule
metadata:
  name: idle
spec:
  runInterval: 6h
  namespaceSelector:
    any: true
  resourceSelectors:
    - kind: Node
    - kind: PersistentVolume
    - kind: Service
  recommenders:
    - name: IdleNode
    - name: Volume
    - name: Service
