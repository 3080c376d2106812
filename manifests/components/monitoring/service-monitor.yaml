apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: sizewright
  namespace: crane-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sizewright
  endpoints:
    - port: metrics
      interval: 1m
      # Crane's gauges name the workload's namespace, which the pod's would replace.
      honorLabels: true
