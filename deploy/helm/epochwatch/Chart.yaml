apiVersion: v2
name: epochwatch
description: Prometheus exporter and alerting daemon for Apache Kafka
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [kafka, prometheus, monitoring]
