apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: sizewright
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/sizewright.git
    targetRevision: main
    path: manifests/overlays/read-only
    kustomize:
      images:
        - sizewright=registry.example.com/sizewright:0.3.0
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
  destination:
    server: https://kubernetes.default.svc
    namespace: crane-system
  # Kubernetes fills in the rules of an aggregated role.
  ignoreDifferences:
    - group: rbac.authorization.k8s.io
      kind: ClusterRole
      name: sizewright-aggregated
      jsonPointers: [/rules]
  syncPolicy:
    automated: {prune: true, selfHeal: true}
