{{- $data := dict }}
{{- with .Values.defaults }}{{ $data = dict "defaults.yaml" (toYaml .) }}{{ end }}
{{ include "sizewright.shared" (dict "root" . "file" "defaults.yaml" "data" $data) }}
