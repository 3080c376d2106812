apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - analytics.yaml
  - recommendations.yaml
  - recommendationrules.yaml
  - workloadrecords.yaml
