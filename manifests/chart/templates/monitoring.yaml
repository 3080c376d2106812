{{- if .Values.monitoring.enabled }}
{{- range list "service.yaml" "service-monitor.yaml" "alerts.yaml" }}
{{ include "sizewright.shared" (dict "root" $ "file" . "labels" $.Values.monitoring.labels) }}
{{- end }}
{{- end }}
