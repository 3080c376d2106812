currency: USD
instanceTypes:
  general-8: {onDemand: 0.4, spot: 0.15}
  gpu-8: {onDemand: 1.5}
  memory-8: {onDemand: 0.5, cpu: 8, memory: 64Gi}
pods: {cpu: 0.04, memory: 0.0045}
