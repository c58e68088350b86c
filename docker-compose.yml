# A playground: Kafka, a small workload, epochwatch, Prometheus, Alertmanager and Grafana.
# Nothing has a password, so every port is published on 127.0.0.1 only. Nothing outlives `down --volumes`.
#
#   docker compose up --build --wait
#
# This file passes `docker compose config`. The containers themselves have not been run.
name: epochwatch

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 24

x-workload: &workload
  image: &kafka-image apache/kafka:4.4.0
  init: true
  restart: on-failure
  depends_on:
    kafka: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, pgrep, java]

services:
  kafka:
    image: *kafka-image
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:29092
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29092
      KAFKA_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_HEAP_OPTS: -Xmx512m
      KAFKA_JMX_PORT: 9999
      KAFKA_JMX_HOSTNAME: kafka
      # Only the broker's log says that a member timed out. The image's user owns this folder.
      LOG_DIR: /usr/logs
    volumes:
      - kafka-logs:/usr/logs
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]

  producer:
    <<: *workload
    environment:
      KAFKA_HEAP_OPTS: -Xmx128m
    command:
      - bash
      - -c
      - >-
        while date; do sleep 0.1; done |
        /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:19092 --topic orders

  consumer:
    <<: *workload
    environment:
      KAFKA_HEAP_OPTS: -Xmx128m
      JMX_PORT: 9999
    command:
      - bash
      - -c
      - >-
        exec /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server kafka:19092
        --topic orders --group billing >/dev/null

  epochwatch:
    build: .
    image: epochwatch:0.1.0
    pull_policy: build
    read_only: true
    cap_drop: [ALL]
    ports: ["127.0.0.1:9308:9308"]
    volumes:
      - epochwatch:/var/lib/epochwatch
      - kafka-logs:/var/log/kafka:ro
    # Prometheus evaluates the alerts here, so there is no --alertmanager.url.
    command:
      - --kafka.server=kafka:19092
      - --broker.metrics=jmx://{host}:9999
      - --broker.log=/var/log/kafka/server.log
      - --consumer.metrics=jmx://consumer:9999
      - --collector.offsets-topic
      - --collector.session-probe
      - --storage.path=/var/lib/epochwatch
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:9308/-/ready"]

  prometheus:
    image: prom/prometheus:v3.16.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.31.1
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:9093/-/ready"]

  grafana:
    image: grafana/grafana:12.3.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/epochwatch-overview.json
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  epochwatch:
  kafka-logs:
