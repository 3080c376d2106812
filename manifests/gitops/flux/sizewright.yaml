apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: sizewright
  namespace: flux-system
spec:
  url: https://git.example.com/platform/sizewright.git
  ref: {branch: main}
  interval: 1h
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: sizewright
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: sizewright}
  path: ./manifests/overlays/read-only
  interval: 1h
  prune: true
  wait: true
  timeout: 5m
  images:
    - {name: sizewright, newName: registry.example.com/sizewright, newTag: 0.3.0}
  patches:
    - patch: |
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: sizewright, namespace: crane-system}
        spec:
          template:
            spec:
              containers:
                - name: sizewright
                  env:
                    - {name: SIZEWRIGHT_PROMETHEUS_URL, value: "http://prometheus.monitoring:9090"}
---
# Your Analytics, from your own repository. They stand apart because they need the CRDs first.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: analytics
  namespace: flux-system
spec:
  dependsOn:
    - name: sizewright
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./analytics
  interval: 10m
  prune: true
  # Flux reads Ready, Reconciling and Stalled, so this waits for the first run of each spec.
  wait: true
  timeout: 15m
