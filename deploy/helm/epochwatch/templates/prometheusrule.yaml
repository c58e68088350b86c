{{- if .Values.prometheusRule.enabled }}
{{- $rules := .Values.prometheusRule.rules | default (.Files.Get "files/rules.yml") | fromYaml }}
{{- if not $rules.groups }}
{{- fail "no rule groups: prometheusRule.rules must be the rules.yml of `epochwatch generate rules`, and a copy of the chart must be made with cp -RL" }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "epochwatch.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  groups:
    {{- toYaml $rules.groups | nindent 4 }}
{{- end }}
