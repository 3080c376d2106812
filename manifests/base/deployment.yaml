apiVersion: apps/v1
kind: Deployment
metadata:
  name: sizewright
  namespace: crane-system
spec:
  # Only the holder of the Lease works, so more replicas are standbys, and old and new pods may overlap.
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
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
        # The image names the user. OpenShift gives each namespace its own, and refuses any other here.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: sizewright
          # Build it from the Dockerfile, and name your copy under `images:` in a kustomization.
          image: sizewright:0.3.0
          args: [run]
          env:
            - name: SIZEWRIGHT_PROMETHEUS_URL
              value: http://prometheus-operated.monitoring.svc:9090
            # Without a host, both IPv4 and IPv6.
            - name: SIZEWRIGHT_HEALTH_ADDRESS
              value: ":8081"
            - name: SIZEWRIGHT_METRICS_ADDRESS
              value: ":8080"
            - name: SIZEWRIGHT_DEFAULTS_FILE
              value: /etc/sizewright/defaults.yaml
            - name: SIZEWRIGHT_LEADER_ELECT
              value: "true"
            - name: SIZEWRIGHT_LOG_FORMAT
              value: json
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          startupProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 2
            failureThreshold: 150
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
          # Measured peaks: 220 MiB for 500 workloads, 500 MiB for 5,000. A CPU limit would only stretch the runs.
          resources:
            requests:
              cpu: 100m
              memory: 512Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The whole directory, since the kubelet never updates a subPath.
            - name: defaults
              mountPath: /etc/sizewright
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: defaults
          configMap:
            name: sizewright-defaults
        - name: tmp
          emptyDir:
            sizeLimit: 16Mi
