{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "epochwatch.metadata" (dict "root" . "name" (include "epochwatch.serviceAccount" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}
