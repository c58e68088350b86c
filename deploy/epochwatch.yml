# An example for --config.file. Check yours with:
#   epochwatch --config.file=epochwatch.yml --config.check
# Reload it with SIGHUP. docs/configuration.md lists every key.

clusters:
  - name: prod # served as the kafka_cluster label
    servers: [kafka-1:9092, kafka-2:9092, kafka-3:9092]
    labels:
      region: eu-west

    # Fetch sessions, heartbeats and error counts come from the brokers' MBeans.
    broker_metrics:
      - "jmx://{host}:9999"
    # Broker logs tell a session timeout from a clean exit.
    # broker_logs: [/var/log/kafka/server.log]

    # Relative paths start at this file's folder. Rotated files need no reload.
    # tls:
    #   ca_file: ca.crt
    # sasl:
    #   mechanism: SCRAM-SHA-512
    #   username: epochwatch
    #   password_file: kafka-password

  - name: staging
    servers: [staging-kafka:9092]
    broker_metrics:
      - "http://{host}:9404/metrics"
    poll_interval: 30s
    partition_series: false
    groups:
      exclude: "^console-consumer-"

alerting:
  # Leave this out if Prometheus evaluates the rules.
  alertmanagers:
    - url: http://alertmanager:9093
  rules:
    KafkaConsumerLagHigh:
      threshold: 600 # seconds
  teams:
    - name: analytics
      groups: "^reports-"
      expect: batch
      rules:
        KafkaConsumerLagHigh: {threshold: 6h}
