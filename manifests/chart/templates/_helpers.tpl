{{/* Renders the objects of files/<file>, a link to the Kustomize file, in the release's namespace. */}}
{{- define "sizewright.shared" -}}
{{- $namespace := .root.Release.Namespace -}}
{{- $text := .root.Files.Get (print "files/" .file) -}}
{{- if not (contains "apiVersion:" $text) -}}
  {{- fail (printf "files/%s is missing or a broken link: use a checkout with symbolic links, or a packaged chart" .file) -}}
{{- end -}}
{{- range regexSplit "(?m)^---\\s*$" $text -1 -}}
  {{- $object := fromYaml . -}}
  {{- if and $.root.Values.singleNamespace (hasPrefix "ClusterRole" $object.kind) -}}
    {{- $_ := set $object "kind" (trimPrefix "Cluster" $object.kind) -}}
    {{- with $object.roleRef }}{{ $_ := set . "kind" "Role" }}{{ end -}}
  {{- end -}}
  {{- if not (hasPrefix "ClusterRole" $object.kind) }}{{ $_ := set $object.metadata "namespace" $namespace }}{{ end -}}
  {{- range $object.subjects }}{{ $_ := set . "namespace" $namespace }}{{ end -}}
  {{- $_ := set $object.metadata "labels" (merge (include "sizewright.labels" . | fromYaml) ($.labels | default dict) (pick ($object.metadata.labels | default dict) "rbac.authorization.k8s.io/aggregate-to-view" "rbac.authorization.k8s.io/aggregate-to-edit" "rbac.authorization.k8s.io/aggregate-to-admin")) -}}
  {{- with $.data }}{{ $_ := set $object "data" . }}{{ end }}
---
{{ toYaml $object }}
{{- end -}}
{{- end -}}

{{- define "sizewright.labels" -}}
app.kubernetes.io/name: sizewright
{{- end -}}

{{- define "sizewright.env" -}}
- name: SIZEWRIGHT_PROMETHEUS_URL
  value: {{ .Values.prometheus.url | quote }}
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
{{- if .Values.readOnly }}
- name: SIZEWRIGHT_ADOPTION_TYPE
  value: Status
{{- end }}
{{- if .Values.singleNamespace }}
- name: SIZEWRIGHT_WATCH_NAMESPACE
  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
{{- end }}
{{- end -}}
