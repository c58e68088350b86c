{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Values.prometheusRule.rules | default (.Files.Get "files/rules.yml") | fromYaml }}
{{- if not $rules.groups }}
{{- fail "no rule groups: prometheusRule.rules must be the rules.yml of `epochwatch generate rules`, and a copy of the chart must be made with cp -RL" }}
{{- end }}
{{- /* AlertmanagerConfig routes match on an alert's namespace. A rule that sets or keeps one is left alone. */}}
{{- range $rules.groups }}
{{- range .rules }}
{{- if and .alert (not (regexMatch "by \\(job, kafka_cluster[^)]*, namespace[,)]" (toString .expr))) }}
{{- $_ := set . "labels" (merge (.labels | default dict) (dict "namespace" $.Release.Namespace)) }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "epochwatch.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  groups:
    {{- toYaml $rules.groups | nindent 4 }}
{{- end }}
