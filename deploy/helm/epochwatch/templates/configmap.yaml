{{- with include "epochwatch.config" . }}
apiVersion: v1
kind: ConfigMap
{{ include "epochwatch.metadata" (dict "root" $) }}
data:
  epochwatch.yml: |
    {{- . | nindent 4 }}
{{- end }}
