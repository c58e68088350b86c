{{- define "epochwatch.name" -}}
{{- contains "epochwatch" .Release.Name | ternary .Release.Name (printf "%s-epochwatch" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "epochwatch.selector" -}}
app.kubernetes.io/name: epochwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "epochwatch.labels" -}}
{{ include "epochwatch.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* An object's metadata. Takes root, and optionally name, namespace, labels and annotations. */}}
{{- define "epochwatch.metadata" -}}
metadata:
  name: {{ .name | default (include "epochwatch.name" .root) }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  labels:
    {{- merge (include "epochwatch.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "epochwatch.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "epochwatch.name" .) "default" .Values.serviceAccount.create) -}}
{{- end }}

{{- define "epochwatch.args" -}}
{{- $args := list }}
{{- if .Values.config }}
  {{- $args = append $args "--config.file=/etc/epochwatch/config/epochwatch.yml" }}
{{- end }}
{{- if not .Values.config.clusters }}
  {{- if not .Values.kafka.servers }}{{ fail "set kafka.servers or config.clusters" }}{{ end }}
  {{- $args = append $args (print "--kafka.server=" (join "," .Values.kafka.servers)) }}
  {{- with .Values.kafka.cluster }}{{ $args = append $args (print "--kafka.cluster=" .) }}{{ end }}
  {{- range .Values.kafka.brokerMetrics }}{{ $args = append $args (print "--broker.metrics=" .) }}{{ end }}
{{- else if or .Values.kafka.cluster .Values.kafka.brokerMetrics }}
  {{- fail "kafka.* would be ignored, as config.clusters is set: put name and broker_metrics on each cluster there" }}
{{- end }}
{{- range .Values.alertmanagers }}{{ $args = append $args (print "--alertmanager.url=" .) }}{{ end }}
{{- concat $args .Values.extraArgs | toYaml }}
{{- end }}
