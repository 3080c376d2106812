apiVersion: analysis.crane.io/v1alpha1
kind: WorkloadRecord
metadata:
  creationTimestamp: '2026-12-29T15:15:18Z'
  generation: 5
  name: deployment.mailer
  namespace: default
  resourceVersion: '522'
  uid: 040654fa-2f5a-4177-98ef-008f6bc63374
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: mailer
    namespace: default
status:
  followUp:
    baseline:
      app.requests.cpu: '1'
      app.requests.memory: 2Gi
    changes:
    - at: '2026-12-29T15:15:21Z'
      before:
        app.CpuPressure: 0
        app.MemoryPressure: 0
      beforeSeconds: 605721
      cause: Advice
      from:
        app.requests.cpu: '1'
        app.requests.memory: 2Gi
      images:
        app: example.com/app:1
      reachedAt: '2026-12-29T15:15:21Z'
      service:
        chosen: auto
      signals:
      - usage
      - pressure
      to:
        app.requests.cpu: 121m
        app.requests.memory: 361Mi
      toleratedShare: 0.01
    images:
      app: example.com/app:1
    proposed:
      app.requests.cpu:
      - 121m
      app.requests.memory:
      - 361Mi
    realised:
      cpuCoreHours: 0
      cpuPrice: 0.0326
      currency: USD
      memPrice: 0.00435
      memoryGiBHours: 0
      monthly: 78.45
      since: '2026-12-29T15:15:21Z'
      total: 0
      until: '2026-12-29T15:15:21Z'
    values:
      app.requests.cpu: 121m
      app.requests.memory: 361Mi
      replicas: '3'
  held:
    Resource:
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 116
      setting: cpu
      upperBound: 123
      value: 121
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 370147328
      setting: memory
      upperBound: 378535936
      value: 378535936
  lastUpdateTime: '2026-12-29T15:15:40Z'
