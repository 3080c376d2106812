apiVersion: analysis.crane.io/v1alpha1
kind: WorkloadRecord
metadata:
  creationTimestamp: '2026-12-29T15:15:18Z'
  generation: 6
  name: deployment.sessions
  namespace: default
  resourceVersion: '527'
  uid: 174c76f1-ca00-43d5-b4f9-73f4f223b4c4
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: sessions
    namespace: default
status:
  followUp:
    baseline:
      app.requests.cpu: '1'
      app.requests.memory: 4Gi
    changes:
    - at: '2026-12-29T15:15:21Z'
      before:
        app.CpuPressure: 0
        app.MemoryPressure: 0
      beforeSeconds: 605721
      cause: Advice
      from:
        app.requests.cpu: '1'
        app.requests.memory: 4Gi
      images:
        app: example.com/app:1
      reachedAt: '2026-12-29T15:15:21Z'
      regression:
        at: '2026-12-29T15:15:37Z'
        message: Container app was OOM-killed in 1 pod since the change, and never
          in the 7d before. The change, at 2026-12-29T15:15:21Z, set app.requests.cpu
          from 1 to 241m, app.requests.memory from 4Gi to 1230Mi. No image changed
        reason: OOMKills
        values:
        - app.requests.memory
      service:
        chosen: auto
      signals:
      - usage
      - pressure
      to:
        app.requests.cpu: 241m
        app.requests.memory: 1230Mi
      toleratedShare: 0.01
    images:
      app: example.com/app:1
    proposed:
      app.requests.cpu:
      - 241m
      app.requests.memory:
      - 1230Mi
      - 4Gi
    realised:
      cpuCoreHours: 0
      cpuPrice: 0.0326
      currency: USD
      memPrice: 0.00435
      memoryGiBHours: 0
      monthly: 53.9
      since: '2026-12-29T15:15:21Z'
      total: 0
      until: '2026-12-29T15:15:21Z'
    setbacks:
    - at: '2026-12-29T15:15:37Z'
      failed: 1230Mi
      value: app.requests.memory
      worked: 4Gi
    usual:
      app.OOMKills: 1
      app.Restarts: 7
    values:
      app.requests.cpu: 241m
      app.requests.memory: 1230Mi
      replicas: '2'
  held:
    Resource:
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 230
      setting: cpu
      upperBound: 248
      value: 241
    - containerName: app
      keysHash: 964b423a0e
      lowerBound: 4294967296
      setting: memory
      upperBound: 4294967296
      value: 4294967296
  kills:
  - at: '2026-12-29T15:15:27Z'
    containerName: app
    level: 1289748480
  lastUpdateTime: '2026-12-29T15:15:40Z'
