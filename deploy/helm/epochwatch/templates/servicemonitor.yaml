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
    {{- $endpoint := merge (dict "port" "http") .Values.serviceMonitor.endpoint }}
    {{- $endpoints := list $endpoint }}
    {{- if and .Values.serviceMonitor.byCluster (gt (len (.Values.config.clusters | default list)) 1) }}
      {{- $endpoints = list }}
      {{- range .Values.config.clusters }}
        {{- /* Each scrape has the process's own series and an "up", so each needs an instance of its own. */}}
        {{- $instance := dict "action" "replace" "sourceLabels" (list "__address__" "__param_cluster") "separator" "/" "targetLabel" "instance" }}
        {{- $own := dict "params" (dict "cluster" (list (toString .name))) "relabelings" (prepend ($endpoint.relabelings | default list) $instance) }}
        {{- $endpoints = append $endpoints (merge $own $endpoint) }}
      {{- end }}
    {{- else if and .Values.serviceMonitor.byCluster (contains "--config.file" (join " " .Values.extraArgs)) }}
      {{- fail "serviceMonitor.byCluster reads the names from config.clusters: move the clusters there" }}
    {{- end }}
    {{- toYaml $endpoints | nindent 4 }}
{{- end }}
