{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "epochwatch.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  # Makes the job "epochwatch" whatever the release is called, which EpochwatchDown looks for.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "epochwatch.selector" . | nindent 6 }}
  endpoints:
    {{- merge (dict "port" "http") .Values.serviceMonitor.endpoint | list | toYaml | nindent 4 }}
{{- end }}
