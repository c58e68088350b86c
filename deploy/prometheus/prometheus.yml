# Prometheus for docker-compose.yml. To use it elsewhere, change the two targets.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # EpochwatchDown looks for this job name.
  - job_name: epochwatch
    static_configs:
      - targets: [epochwatch:9308]
