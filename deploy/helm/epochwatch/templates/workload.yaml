{{- $config := include "epochwatch.config" . -}}
{{- $persistent := (.Values.persistence).enabled -}}
apiVersion: apps/v1
kind: {{ if $persistent }}StatefulSet{{ else }}Deployment{{ end }}
{{ include "epochwatch.metadata" (dict "root" .) }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $persistent }}
  serviceName: {{ include "epochwatch.name" . }}
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size | default "1Gi" | quote }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "epochwatch.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "epochwatch.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (sha256sum $config)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "epochwatch.serviceAccount" . }}
      # epochwatch never calls the Kubernetes API. Cloud identities bring a token of their own.
      automountServiceAccountToken: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "epochwatch.selector" . | nindent 20 }}
      {{- end }}
      containers:
        - name: epochwatch
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "epochwatch.args" . | nindent 12 }}
          ports:
            - name: http
              containerPort: 9308
          {{- range $field := list "env" "envFrom" "livenessProbe" "readinessProbe" "resources" "securityContext" }}
          {{- with get $.Values $field }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            - name: state
              mountPath: /var/lib/epochwatch
            {{- if $config }}
            - name: config
              mountPath: /etc/epochwatch/config
              readOnly: true
            {{- end }}
            {{- /* Whole folders, since a subPath would never see a rotation. */}}
            {{- range $i, $name := .Values.existingSecrets }}
            - name: secret-{{ $i }}
              mountPath: /etc/epochwatch/secrets/{{ $name }}
              readOnly: true
            {{- end }}
      {{- if or $config .Values.existingSecrets (not $persistent) }}
      volumes:
        {{- if not $persistent }}
        - name: state
          emptyDir: {}
        {{- end }}
        {{- if $config }}
        - name: config
          configMap:
            name: {{ include "epochwatch.name" . }}
        {{- end }}
        {{- range $i, $name := .Values.existingSecrets }}
        - name: secret-{{ $i }}
          secret:
            secretName: {{ quote $name }}
        {{- end }}
      {{- end }}
