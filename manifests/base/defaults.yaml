# Not generated: a hash in the name would restart the operator, which rereads the file by itself.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sizewright-defaults
  namespace: crane-system
data:
  defaults.yaml: |
    # Defaults for every Analytics, as `key: value` lines or as Crane's ConfigSet. For example:
    # resource.cpu-request-percentile: 0.95
    # prices: {currency: USD, instanceTypes: {my-type: {onDemand: 0.4}}}
