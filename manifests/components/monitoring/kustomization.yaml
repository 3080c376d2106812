# Needs the CRDs of the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
  - service-monitor.yaml
  - alerts.yaml
labels:
  - pairs:
      app.kubernetes.io/name: sizewright
