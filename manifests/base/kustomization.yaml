apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
  - namespace.yaml
  - service-account.yaml
  - rbac.yaml
  - rbac-cluster.yaml
  - rbac-adopt.yaml
  - rbac-leader.yaml
  - rbac-aggregated.yaml
  - rbac-view.yaml
  - defaults.yaml
  - deployment.yaml
labels:
  - pairs:
      app.kubernetes.io/name: sizewright
