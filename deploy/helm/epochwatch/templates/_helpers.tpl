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

{{/* Releases share a job, so a cluster without a name would pass for another. */}}
{{- define "epochwatch.defaultCluster" -}}
{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}

{{/* The config file, or nothing if none is needed. AlertmanagerConfig routes match on an alert's namespace. */}}
{{- define "epochwatch.config" -}}
{{- $config := deepCopy .Values.config }}
{{- $extraArgs := join " " .Values.extraArgs }}
{{- $ownNamespace := regexMatch "--kafka\\.labels[= ](\\S*,)?namespace=" $extraArgs }}
{{- range $config.clusters }}
  {{- if and (not .name) (eq (len $config.clusters) 1) }}{{ $_ := set . "name" (include "epochwatch.defaultCluster" $) }}{{ end }}
  {{- $ownNamespace = or $ownNamespace (.labels).namespace }}
{{- end }}
{{- $sends := or .Values.alertmanagers ($config.alerting).alertmanagers (contains "--alertmanager.url" $extraArgs) }}
{{- if and $sends (not $ownNamespace) (not (contains "--config.file" $extraArgs)) }}
  {{- $config = merge $config (dict "alerting" (dict "labels" (dict "namespace" .Release.Namespace))) }}
{{- end }}
{{- with $config }}{{ toYaml . }}{{ end }}
{{- end }}

{{- define "epochwatch.args" -}}
{{- $args := list }}
{{- if include "epochwatch.config" . }}
  {{- $args = append $args "--config.file=/etc/epochwatch/config/epochwatch.yml" }}
{{- end }}
{{- if not .Values.config.clusters }}
  {{- if not .Values.kafka.servers }}{{ fail "set kafka.servers or config.clusters" }}{{ end }}
  {{- $args = append $args (print "--kafka.server=" (join "," .Values.kafka.servers)) }}
  {{- if or .Values.kafka.cluster (not (contains "--kafka.cluster" (join " " .Values.extraArgs))) }}
    {{- $args = append $args (print "--kafka.cluster=" (.Values.kafka.cluster | default (include "epochwatch.defaultCluster" .))) }}
  {{- end }}
  {{- range .Values.kafka.brokerMetrics }}{{ $args = append $args (print "--broker.metrics=" .) }}{{ end }}
{{- else if or .Values.kafka.cluster .Values.kafka.brokerMetrics }}
  {{- fail "kafka.* would be ignored, as config.clusters is set: put name and broker_metrics on each cluster there" }}
{{- end }}
{{- range .Values.alertmanagers }}{{ $args = append $args (print "--alertmanager.url=" .) }}{{ end }}
{{- if and (.Values.persistence).enabled (not (contains "--storage.path" (join " " .Values.extraArgs))) }}
  {{- $args = append $args "--storage.path=/var/lib/epochwatch" }}
{{- end }}
{{- concat $args .Values.extraArgs | toYaml }}
{{- end }}
