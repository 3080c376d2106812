apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: sizewright
  namespace: crane-system
spec:
  groups:
    - name: sizewright
      rules:
        - alert: SizewrightRegressed
          expr: max by (namespace, owner_kind, owner_name) (sizewright_workload_regressed) > 0
          labels: {severity: critical}
          annotations:
            summary: >-
              {{ $labels.owner_kind }} {{ $labels.namespace }}/{{ $labels.owner_name }} has been worse since advice was
              applied. `sizewright verify` gives the figures, and `sizewright export --revert` the way back.
        # The rest are warnings: without the operator, advice ages but no workload suffers.
        - alert: SizewrightDown
          expr: max by (namespace) (up{job="sizewright"}) == 0 or absent(up{job="sizewright"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: No pod of Sizewright answers scrapes, so advice may not be renewed.
        - alert: SizewrightNoLeader
          expr: max by (namespace, job) (sizewright_leader) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Every pod of Sizewright is a standby. Check its access to Leases.
        - alert: SizewrightAnalyticsNotReady
          expr: max by (analytics_namespace, analytics) (sizewright_analytics_ready) == 0
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: >-
              Analytics {{ $labels.analytics_namespace }}/{{ $labels.analytics }} is not Ready. Its conditions say why.
        - alert: SizewrightStaleAdvice
          expr: max by (analytics_namespace, analytics) (sizewright_stale_recommendations) > 0
          for: 6h
          labels: {severity: warning}
          annotations:
            summary: >-
              {{ $value }} Recommendations of {{ $labels.analytics_namespace }}/{{ $labels.analytics }} hold advice
              from an earlier run.
        # One faulty Analytics retries often, so a share of failures would say little.
        - alert: SizewrightRunsFailing
          expr: |
            sum by (namespace, job) (increase(sizewright_runs_total{result="failure"}[1h])) > 3
            unless sum by (namespace, job) (increase(sizewright_runs_total{result="success"}[1h])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Every run of the last hour failed.
        - alert: SizewrightRunsSlow
          expr: |
            sum by (namespace, job) (increase(sizewright_run_duration_seconds_sum[6h]))
            / sum by (namespace, job) (increase(sizewright_run_duration_seconds_count[6h])) > 1800
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: A run takes {{ $value | humanizeDuration }} on average. Check Prometheus and the pod's CPU.
        - alert: SizewrightQueriesFailing
          expr: |
            sum by (namespace, job) (increase(sizewright_prometheus_queries_total{result="failure"}[30m]))
            / sum by (namespace, job) (increase(sizewright_prometheus_queries_total[30m])) > 0.25
          for: 45m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the queries for history fail. Run `sizewright doctor`."
        - alert: SizewrightDefaultsInvalid
          expr: min by (namespace, job) (sizewright_defaults_file_valid) == 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The defaults file is broken. The last good one is in force, but a new pod will not start.
