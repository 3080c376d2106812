image:
  # `make image REGISTRY=...` builds and pushes one.
  repository: sizewright
  # Empty means the chart's appVersion.
  tag: ""
imagePullSecrets: []

prometheus:
  url: http://prometheus-operated.monitoring.svc:9090

# One works, and the others stand by.
replicas: 1

# No write access to workloads or autoscalers.
readOnly: false

# Keep to the release's namespace, with Roles alone.
singleNamespace: false

monitoring:
  # A Service, a ServiceMonitor and alerts. Needs the CRDs of the Prometheus Operator.
  enabled: false
  # Those by which your Prometheus selects ServiceMonitors and rules.
  labels: {}

# The defaults file: keys and their values, or Crane's ConfigSet.
defaults: {}

# Any other setting, as SIZEWRIGHT_* variables in the form of a container's `env`.
env: []

# For the files that settings name, such as a token for Prometheus.
volumes: []
volumeMounts: []

# The limit holds 10,000 workloads of two pods each.
resources:
  requests:
    cpu: 100m
    memory: 512Mi
  limits:
    memory: 1Gi

serviceAccountAnnotations: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
