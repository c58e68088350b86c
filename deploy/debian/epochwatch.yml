# Every setting is shown in /usr/share/doc/epochwatch/deploy/epochwatch.yml.
# After a change: systemctl reload epochwatch
clusters:
  - servers: [localhost:9092]
    # Fetch-session, heartbeat and epoch errors need the brokers' MBeans:
    # broker_metrics: ["jmx://{host}:9999"]
