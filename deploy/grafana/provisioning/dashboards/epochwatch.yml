apiVersion: 1
providers:
  - name: epochwatch
    folder: epochwatch
    type: file
    options:
      path: /etc/grafana/dashboards
