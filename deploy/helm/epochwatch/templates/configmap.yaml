{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
{{ include "epochwatch.metadata" (dict "root" .) }}
data:
  epochwatch.yml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- end }}
