apiVersion: v1
kind: Service
{{ include "epochwatch.metadata" (dict "root" . "annotations" .Values.service.annotations) }}
spec:
  selector:
    {{- include "epochwatch.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
