apiVersion: analysis.crane.io/v1alpha1
kind: ConfigSet
configs:
  - targets: []
    properties:
      ehpa.default-min-replicas: "3"
      resource.cpu-request-percentile: 95%
  - targets: [{namespace: shop, kind: Deployment, name: web}]
    properties:
      mem-model-history-length: 168h
      cpu-limit: none
      container.app.mem-max: 4Gi
      cool-down: 3d
