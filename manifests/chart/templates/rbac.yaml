apiVersion: v1
kind: ServiceAccount
metadata:
  name: sizewright
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sizewright.labels" . | nindent 4 }}
  {{- with .Values.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{ include "sizewright.shared" (dict "root" . "file" "rbac.yaml") }}
{{ include "sizewright.shared" (dict "root" . "file" "rbac-leader.yaml") }}
{{- if not .Values.readOnly }}
{{ include "sizewright.shared" (dict "root" . "file" "rbac-adopt.yaml") }}
{{- end }}
{{- if not .Values.singleNamespace }}
{{ include "sizewright.shared" (dict "root" . "file" "rbac-cluster.yaml") }}
{{ include "sizewright.shared" (dict "root" . "file" "rbac-aggregated.yaml") }}
{{ include "sizewright.shared" (dict "root" . "file" "rbac-view.yaml") }}
{{- end }}
