# Written by `epochwatch generate alertmanager`.
# A receiver with nothing under its name notifies nobody. Set its webhook under `alerting.routing` in the config
# file, or add pagerduty_configs, slack_configs or email_configs below. epochwatch.tmpl has templates for the last two.
templates: [epochwatch.tmpl]

route:
  receiver: ticket
  # One notification lists every broker, group or topic that an alert affects in one cluster, for one team.
  group_by: [alertname, job, kafka_cluster, team]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h
  routes:
    - matchers: ['alertname="EpochwatchWatchdog"']
      receiver: watchdog
      group_wait: 0s
      group_interval: 1m
      # Below the group interval, so that every minute brings a notification.
      repeat_interval: 50s
    - matchers: ['severity="critical"']
      receiver: page
      repeat_interval: 4h
    - matchers: ['severity=~"info|none"']
      receiver: discard

inhibit_rules:
  # Without a controller, brokers cannot agree on epochs.
  - source_matchers: ['alertname="KafkaControllerMissing"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaLeaderEpochMismatch|KafkaControllerEpochMismatch|KafkaEpochErrorsSustained"']
    equal: [job, kafka_cluster]
  # An unreachable cluster pages once. Lost records are still news.
  - source_matchers: ['alertname="KafkaUnreachable"', 'severity="critical"']
    target_matchers: ['alertname=~"Kafka.+"', 'alertname!~"KafkaUnreachable|KafkaLogTruncated"']
    equal: [job, kafka_cluster]
  # Whatever else is wrong with a dead broker is a symptom. The canary fails only while clients are still sent there, which is an outage.
  - source_matchers: ['alertname="KafkaBrokerDown"']
    target_matchers: ['alertname=~"Kafka.+"', 'alertname!~"KafkaBrokerDown|KafkaCanaryFailing"']
    equal: [job, kafka_cluster, broker]
  # So is its effect on the others. Offline partitions still page, as a dead broker alone is a ticket.
  - source_matchers: ['alertname="KafkaBrokerDown"']
    target_matchers: ['alertname=~"KafkaUnderReplicated|KafkaLeaderEpochChurn|KafkaHeartbeatRateDropped"']
    equal: [job, kafka_cluster]
  # Collectors miss the dead broker's share.
  - source_matchers: ['alertname="KafkaBrokerDown"']
    target_matchers: ['alertname=~"KafkaMonitoringIncomplete"', 'collector!~"|storage"']
    equal: [job, kafka_cluster]
  # A disk that is nearly full is filling too.
  - source_matchers: ['alertname="KafkaDiskNearlyFull"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaDiskFilling"']
    equal: [job, kafka_cluster, broker, dir]
  # Nobody can read or replicate a partition that has no leader.
  - source_matchers: ['alertname="KafkaPartitionsOffline"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaConsumerGroupStalled|KafkaConsumerLagHigh|KafkaUnderReplicated"']
    equal: [job, kafka_cluster, topic]
  # A partition under its minimum is under-replicated too.
  - source_matchers: ['alertname="KafkaUnderMinISR"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaUnderReplicated"']
    equal: [job, kafka_cluster, topic]
  # The canary's writes are refused too. A page that went to a team does not count.
  - source_matchers: ['alertname="KafkaUnderMinISR"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaCanaryFailing"']
    equal: [job, kafka_cluster, team]
  # A page replaces the tickets that say the same.
  - source_matchers: ['alertname="KafkaFetchSessionErrorSpike"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaFetchSessionErrorBurst"']
    equal: [job, kafka_cluster, broker, error]
  # A group in a rebalance storm stalls and lags.
  - source_matchers: ['alertname="KafkaRebalanceStorm"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaConsumerGroupStalled|KafkaConsumerLagHigh"']
    equal: [job, kafka_cluster, consumergroup]
  # A group that waits for a transaction lags.
  - source_matchers: ['alertname="KafkaTransactionBlocksConsumers"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaConsumerLagHigh"']
    equal: [job, kafka_cluster, topic]
  # A stalled group lags.
  - source_matchers: ['alertname="KafkaConsumerGroupStalled"', 'severity="critical"']
    target_matchers: ['alertname=~"KafkaConsumerLagHigh"']
    equal: [job, kafka_cluster, consumergroup, topic]
  # The loss that was foretold has come.
  - source_matchers: ['alertname="KafkaConsumerBehindRetention"']
    target_matchers: ['alertname=~"KafkaConsumerNearRetention"', 'severity!="critical"']
    equal: [job, kafka_cluster, consumergroup, topic]

receivers:
  - name: page
  - name: ticket
  # A dead man's switch: a service that pages when these notifications stop.
  - name: watchdog
  - name: discard
