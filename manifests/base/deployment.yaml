apiVersion: apps/v1
kind: Deployment
metadata:
  name: sizewright
  namespace: crane-system
spec:
  # Two operators would do every run twice, so the old pod goes before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: sizewright
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sizewright
    spec:
      serviceAccountName: sizewright
      # A Service named sizewright would otherwise add SIZEWRIGHT_* variables, which are settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: sizewright
          # Build it from the Dockerfile, and name your copy under `images:` in a kustomization.
          image: sizewright:0.1.0
          args: [run]
          env:
            - name: SIZEWRIGHT_PROMETHEUS_URL
              value: http://prometheus-operated.monitoring.svc:9090
            - name: SIZEWRIGHT_HEALTH_ADDRESS
              value: 0.0.0.0:8081
          ports:
            - name: health
              containerPort: 8081
          startupProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 512Mi
            limits:
              memory: 1536Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 16Mi
