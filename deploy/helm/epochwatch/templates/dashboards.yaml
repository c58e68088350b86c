{{- if .Values.dashboards.enabled }}
{{- $values := .Values.dashboards }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $name := printf "%s-%s" (include "epochwatch.name" $) (base $path | trimPrefix "epochwatch-" | trimSuffix ".json") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "epochwatch.metadata" (dict "root" $ "name" $name "namespace" $values.namespace "labels" $values.labels "annotations" $values.annotations) }}
data:
  {{- ($.Files.Glob $path).AsConfig | nindent 2 }}
{{- else }}
{{- fail "files/dashboards is empty: it is a symbolic link, so a copy of the chart must be made with cp -RL" }}
{{- end }}
{{- end }}
