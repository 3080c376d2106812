apiVersion: analysis.crane.io/v1alpha1
kind: ConfigSet
configs:
  - targets: []
    properties:
      profile: lean
      ehpa.default-min-replicas: "3"
  - targets: [{namespace: shop, kind: Deployment, name: web}]
    properties:
      qos: may-change
      max-step: 25%
      step-wait: 2d
prices:
  currency: EUR
  instanceTypes:
    general-8: {onDemand: 0.4}
