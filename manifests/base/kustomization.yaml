apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
  - namespace.yaml
  - service-account.yaml
  - rbac.yaml
  - rbac-annotate.yaml
  - rbac-aggregated.yaml
  - deployment.yaml
labels:
  - pairs:
      app.kubernetes.io/name: sizewright
