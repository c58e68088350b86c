# No image is published. Build the Dockerfile and push it to your own registry.
image:
  repository: epochwatch
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Every replica polls everything. Rules, dashboards and Alertmanager merge them.
replicas: 1

# One cluster, by flags. Left out when config has clusters.
kafka:
  servers: [kafka:9092]
  # The kafka_cluster label.
  cluster: ""  # default: NAMESPACE/RELEASE
  # Such as "http://{host}:9404/metrics" or "jmx://{host}:9999".
  brokerMetrics: []

# Alertmanagers for epochwatch to send its own alerts to. Use this or prometheusRule.
alertmanagers: []

# The contents of epochwatch.yml. It goes into a ConfigMap, so name passwords by password_file or password_env.
config: {}

extraArgs: []

# A volume for each replica's incidents and alert state, which makes the workload a StatefulSet. Without it they last as long as the pod.
persistence:
  enabled: false
  size: 1Gi
  storageClass: ""  # default: the cluster's

# Secrets that already exist, each mounted at /etc/epochwatch/secrets/NAME. A rotation needs no restart.
existingSecrets: []
env: []
envFrom: []

service:
  port: 9308
  annotations: {}

serviceAccount:
  create: true
  name: ""  # default: the release's name if created, and otherwise "default"
  annotations: {}

# These two need the Prometheus Operator. It often selects them by a label, such as release.
serviceMonitor:
  enabled: false
  labels: {}
  # One scrape for each of config.clusters, in place of one large one.
  byCluster: false
  # Fields of the ServiceMonitor's endpoint, such as scheme, tlsConfig, basicAuth or metricRelabelings.
  endpoint:
    interval: 15s
prometheusRule:
  enabled: false
  labels: {}
  # A whole rule file in place of the default: --set-file prometheusRule.rules=rules.yml
  rules: ""

# A ConfigMap for each dashboard, labelled for Grafana's sidecar.
dashboards:
  enabled: false
  namespace: ""  # default: the release's
  labels:
    grafana_dashboard: "1"
  annotations: {}

# With TLS or a password on the web server, set httpGet to null and use tcpSocket: {port: http}.
livenessProbe:
  httpGet: {path: /-/healthy, port: http}
  timeoutSeconds: 5
# Ready means that a first poll has finished, whether or not Kafka answered.
readinessProbe:
  httpGet: {path: /-/ready, port: http}
  timeoutSeconds: 5

# For 10,000 partitions and 1,000 groups, in an outage. See docs/performance.md.
resources:
  requests: {cpu: 50m, memory: 256Mi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  fsGroup: 65534
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}  # default: replicas prefer different nodes
