# Written by `sizewright export`, which replaces or removes this file.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nginx-deployment
  namespace: default
spec:
  template:
    spec:
      containers:
      - name: app
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
