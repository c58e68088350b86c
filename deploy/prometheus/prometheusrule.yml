# Written by `epochwatch generate rules`. To change a rule, set it under `alerting:` in the config file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: epochwatch
  labels:
    app.kubernetes.io/name: epochwatch
spec:
  groups:
    - name: epochwatch
      interval: 15s
      rules:
        - record: epochwatch:KafkaControllerMissing:seen_8222cafd
          expr: max by (job, kafka_cluster) (kafka_controller_elected) == 0
        - alert: KafkaControllerMissing
          expr: |2-
                max by (job, kafka_cluster) (kafka_controller_elected) == 0
              or
                (
                        max by (job, kafka_cluster) (last_over_time(epochwatch:KafkaControllerMissing:seen_8222cafd[11m]))
                      and on (job, kafka_cluster)
                        ALERTS{alertname="KafkaControllerMissing"}
                    unless on (job, kafka_cluster)
                      (kafka_controller_elected)
                  unless on (job, kafka_cluster)
                    (
                          ALERTS{alertname="KafkaControllerMissing",alertstate="pending"}
                        and on (job, kafka_cluster)
                          time() - ALERTS_FOR_STATE{alertname="KafkaControllerMissing"} >= 60
                      unless on (job, kafka_cluster)
                        last_over_time(epochwatch:KafkaControllerMissing:seen_8222cafd[30s])
                    )
                )
            or
              (
                  max by (job, kafka_cluster) (last_over_time(epochwatch:KafkaControllerMissing:seen_8222cafd[1m]))
                and on (job, kafka_cluster)
                    max_over_time(
            count_over_time(epochwatch:KafkaControllerMissing:seen_8222cafd[5m:2s500ms])[1m:2s500ms]
                    )
                  >
                    60
              )
          for: 1m
          labels:
            severity: critical
          annotations:
            description: No reachable broker finds a controller. Until one is elected, no failed leader can be replaced.
            finding_url: http://localhost:9308/finding?alert=KafkaControllerMissing&cluster={{ $labels.kafka_cluster | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaControllerMissing&cluster={{ $labels.kafka_cluster | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaControllerMissing
            summary: The cluster has no active controller.
        - record: epochwatch:KafkaControllerFlapping:seen_05a6a5cb
          expr: |2-
                max by (job, kafka_cluster) (
                  changes(kafka_controller_epoch[10m]) or changes(kafka_controller_id[10m])
                )
              >
                3
            unless
                max by (job, kafka_cluster) (
                  changes(kafka_controller_epoch[10m]) or changes(kafka_controller_id[10m])
                )
              <=
                count by (job, kafka_cluster) (
                  group by (job, kafka_cluster, broker) (
                    min_over_time(kafka_broker_up[10m]) == 0 or changes(kafka_broker_start_time_seconds[10m]) > 0
                  )
                )
        - alert: KafkaControllerFlapping
          expr: |2-
                  max by (job, kafka_cluster) (
                    changes(kafka_controller_epoch[10m]) or changes(kafka_controller_id[10m])
                  )
                >
                  3
              unless
                  max by (job, kafka_cluster) (
                    changes(kafka_controller_epoch[10m]) or changes(kafka_controller_id[10m])
                  )
                <=
                  count by (job, kafka_cluster) (
                    group by (job, kafka_cluster, broker) (
                      min_over_time(kafka_broker_up[10m]) == 0 or changes(kafka_broker_start_time_seconds[10m]) > 0
                    )
                  )
            or
              (
                    max by (job, kafka_cluster) (last_over_time(epochwatch:KafkaControllerFlapping:seen_05a6a5cb[11m]))
                  and on (job, kafka_cluster)
                    ALERTS{alertname="KafkaControllerFlapping"}
                unless on (job, kafka_cluster)
                  (kafka_controller_elected)
              )
          labels:
            severity: critical
          annotations:
            description: A new controller was elected {{ printf "%.0f" $value }} times in 10m, more than restarts explain.
            finding_url: http://localhost:9308/finding?alert=KafkaControllerFlapping&cluster={{ $labels.kafka_cluster | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaControllerFlapping&cluster={{ $labels.kafka_cluster | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaControllerFlapping
            summary: The cluster keeps electing new controllers.
        - record: epochwatch:KafkaControllerEpochMismatch:seen_ff11bf5c
          expr: |2-
                abs(
                    max by (job, kafka_cluster, broker) (kafka_broker_controller_epoch)
                  - on (job, kafka_cluster) group_left ()
                    max by (job, kafka_cluster) (kafka_controller_epoch)
                )
              >
                0
            or
                0
              *
                (
                    max by (job, kafka_cluster, broker) (kafka_broker_controller_id)
                  != on (job, kafka_cluster) group_left ()
                    max by (job, kafka_cluster) (kafka_controller_id)
                )
        - alert: KafkaControllerEpochMismatch
          expr: |2-
                  abs(
                      max by (job, kafka_cluster, broker) (kafka_broker_controller_epoch)
                    - on (job, kafka_cluster) group_left ()
                      max by (job, kafka_cluster) (kafka_controller_epoch)
                  )
                >
                  0
              or
                  0
                *
                  (
                      max by (job, kafka_cluster, broker) (kafka_broker_controller_id)
                    != on (job, kafka_cluster) group_left ()
                      max by (job, kafka_cluster) (kafka_controller_id)
                  )
            or
              (
                      max by (job, kafka_cluster, broker) (
                        last_over_time(epochwatch:KafkaControllerEpochMismatch:seen_ff11bf5c[11m])
                      )
                    and on (job, kafka_cluster, broker)
                      ALERTS{alertname="KafkaControllerEpochMismatch"}
                  unless on (job, kafka_cluster, broker)
                    (
                        (kafka_broker_controller_epoch or kafka_broker_controller_id)
                      and on (job, kafka_cluster)
                        kafka_controller_id
                    )
                unless on (job, kafka_cluster, broker)
                  (
                        last_over_time(epochwatch:KafkaControllerEpochMismatch:seen_ff11bf5c{broker!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_up or kafka_broker_metrics_up)
                  )
              )
          for: 5m
          labels:
            severity: warning
          annotations:
            description: Node {{ $labels.broker }} {{ if $value }}is {{ printf "%.0f" $value }} away from the cluster's controller epoch{{ else }}names another controller than the cluster does{{ end }}.
            finding_url: http://localhost:9308/finding?alert=KafkaControllerEpochMismatch&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaControllerEpochMismatch&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaControllerEpochMismatch
            summary: A node disagrees with the cluster about the controller.
        - record: epochwatch:KafkaLogTruncated:seen_d0317fab
          expr: |2-
              (
                  max by (job, kafka_cluster, topic) (kafka_topic_truncated_offsets > 0)
                or
                  (
                      0 * max by (job, kafka_cluster, topic) (increase(kafka_topic_truncations_total[1h]) > 0)
                    unless on (job, kafka_cluster, topic)
                      kafka_topic_truncated_offsets
                  )
              )
            or
              label_replace(
                  max by (job, kafka_cluster) (
                    round(increase(kafka_unclean_election_verdicts_total{reason="out_of_sync"}[1h])) > 0
                  )
                unless on (job, kafka_cluster)
                  (kafka_topic_truncated_offsets or increase(kafka_topic_truncations_total[1h]) > 0),
                "evidence",
                "suspected",
                "",
                ""
              )
        - alert: KafkaLogTruncated
          expr: |2-
                (
                    max by (job, kafka_cluster, topic) (kafka_topic_truncated_offsets > 0)
                  or
                    (
                        0 * max by (job, kafka_cluster, topic) (increase(kafka_topic_truncations_total[1h]) > 0)
                      unless on (job, kafka_cluster, topic)
                        kafka_topic_truncated_offsets
                    )
                )
              or
                label_replace(
                    max by (job, kafka_cluster) (
                      round(increase(kafka_unclean_election_verdicts_total{reason="out_of_sync"}[1h])) > 0
                    )
                  unless on (job, kafka_cluster)
                    (kafka_topic_truncated_offsets or increase(kafka_topic_truncations_total[1h]) > 0),
                  "evidence",
                  "suspected",
                  "",
                  ""
                )
            or
              (
                    max by (job, kafka_cluster, topic, evidence) (
                      last_over_time(epochwatch:KafkaLogTruncated:seen_d0317fab[11m])
                    )
                  and on (job, kafka_cluster, topic, evidence)
                    ALERTS{alertname="KafkaLogTruncated"}
                unless on (job, kafka_cluster)
                  (kafka_brokers)
              )
          labels:
            severity: critical
          annotations:
            description: '{{ if $labels.evidence }}The controller held {{ printf "%.0f" $value }} unclean leader election(s) in 1h, so records may be lost.{{ else if $value }}{{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} lost at least {{ printf "%.0f" $value }} offset(s) to truncation.{{ else }}{{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} was truncated within the last 1h.{{ end }}'
            finding_url: http://localhost:9308/finding?alert=KafkaLogTruncated&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaLogTruncated&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaLogTruncated
            summary: A log lost records that consumers could already read.
        - record: epochwatch:KafkaLogTruncationSuspected:seen_8076428b
          expr: |2-
              (max by (job, kafka_cluster, topic) (kafka_topic_suspected_truncated_offsets > 0))
            or
              label_replace(
                  max by (job, kafka_cluster, reason) (
                    round(increase(kafka_unclean_election_verdicts_total{reason!="out_of_sync"}[1h])) > 0
                  )
                unless on (job, kafka_cluster)
                  (kafka_topic_truncated_offsets or increase(kafka_topic_truncations_total[1h]) > 0),
                "evidence",
                "suspected",
                "",
                ""
              )
        - alert: KafkaLogTruncationSuspected
          expr: |2-
                (max by (job, kafka_cluster, topic) (kafka_topic_suspected_truncated_offsets > 0))
              or
                label_replace(
                    max by (job, kafka_cluster, reason) (
                      round(increase(kafka_unclean_election_verdicts_total{reason!="out_of_sync"}[1h])) > 0
                    )
                  unless on (job, kafka_cluster)
                    (kafka_topic_truncated_offsets or increase(kafka_topic_truncations_total[1h]) > 0),
                  "evidence",
                  "suspected",
                  "",
                  ""
                )
            or
              (
                    max by (job, kafka_cluster, topic, evidence, reason) (
                      last_over_time(epochwatch:KafkaLogTruncationSuspected:seen_8076428b[11m])
                    )
                  and on (job, kafka_cluster, topic, evidence, reason)
                    ALERTS{alertname="KafkaLogTruncationSuspected"}
                unless on (job, kafka_cluster)
                  (kafka_brokers)
              )
          labels:
            severity: warning
          annotations:
            description: 'A loss is suspected: {{ if $labels.topic }}a commit on {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} lies {{ printf "%.0f" $value }} offset(s) beyond the end of its leader epoch.{{ else if eq $labels.reason "only_replica" }}{{ printf "%.0f" $value }} partition(s) with one replica came back after a crash.{{ else }}the controller counted {{ printf "%.0f" $value }} unclean leader election(s) in 1h, on a release that counts some clean ones too.{{ end }}'
            finding_url: http://localhost:9308/finding?alert=KafkaLogTruncationSuspected&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaLogTruncationSuspected&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaLogTruncationSuspected
            summary: A loss of records is suspected, and not proven.
        - record: epochwatch:KafkaLeaderEpochMismatch:seen_907cd7b3
          expr: max by (job, kafka_cluster, broker) (kafka_broker_leader_epoch_mismatches > 0)
        - alert: KafkaLeaderEpochMismatch
          expr: |2-
                max by (job, kafka_cluster, broker) (kafka_broker_leader_epoch_mismatches > 0)
              or
                (
                          max by (job, kafka_cluster, broker) (
                            last_over_time(epochwatch:KafkaLeaderEpochMismatch:seen_907cd7b3[11m])
                          )
                        and on (job, kafka_cluster, broker)
                          ALERTS{alertname="KafkaLeaderEpochMismatch"}
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_leader_epoch_mismatches)
                    unless on (job, kafka_cluster, broker)
                      (
                            last_over_time(epochwatch:KafkaLeaderEpochMismatch:seen_907cd7b3{broker!=""}[11m])
                          and on (job, kafka_cluster)
                            kafka_brokers
                        unless on (job, kafka_cluster, broker)
                          (kafka_broker_up or kafka_broker_metrics_up)
                      )
                  unless on (job, kafka_cluster, broker)
                    (
                          ALERTS{alertname="KafkaLeaderEpochMismatch",alertstate="pending"}
                        and on (job, kafka_cluster, broker)
                          time() - ALERTS_FOR_STATE{alertname="KafkaLeaderEpochMismatch"} >= 120
                      unless on (job, kafka_cluster, broker)
                        last_over_time(epochwatch:KafkaLeaderEpochMismatch:seen_907cd7b3[1m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, broker) (
                    last_over_time(epochwatch:KafkaLeaderEpochMismatch:seen_907cd7b3[2m])
                  )
                and on (job, kafka_cluster, broker)
                    max_over_time(count_over_time(epochwatch:KafkaLeaderEpochMismatch:seen_907cd7b3[10m:5s])[2m:5s])
                  >
                    60
              )
          for: 2m
          keep_firing_for: 1m
          labels:
            severity: critical
          annotations:
            description: Broker {{ $labels.broker }} trails the cluster's leader epoch on {{ printf "%.0f" $value }} partition(s), so it may send clients to the wrong leader.
            finding_url: http://localhost:9308/finding?alert=KafkaLeaderEpochMismatch&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaLeaderEpochMismatch&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaLeaderEpochMismatch
            summary: A broker serves stale leader epochs.
        - record: epochwatch:KafkaTopicRecreated:seen_b3bc898a
          expr: |-
            max by (job, kafka_cluster, topic) (
                round(increase(kafka_topic_recreations_total[15m])) > 0
              or
                0 * (kafka_topic_recreation_age_seconds < 900) + 1 > 0
            )
        - alert: KafkaTopicRecreated
          expr: |2-
              max by (job, kafka_cluster, topic) (
                  round(increase(kafka_topic_recreations_total[15m])) > 0
                or
                  0 * (kafka_topic_recreation_age_seconds < 900) + 1 > 0
              )
            or
              (
                    max by (job, kafka_cluster, topic) (
                      last_over_time(epochwatch:KafkaTopicRecreated:seen_b3bc898a[11m])
                    )
                  and on (job, kafka_cluster, topic)
                    ALERTS{alertname="KafkaTopicRecreated"}
                unless on (job, kafka_cluster)
                  (kafka_brokers)
              )
          labels:
            severity: warning
          annotations:
            description: '{{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} came back with a new topic id {{ printf "%.0f" $value }} time(s) in 15m. Its old records and commits are gone.'
            finding_url: http://localhost:9308/finding?alert=KafkaTopicRecreated&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaTopicRecreated&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaTopicRecreated
            summary: A topic was deleted and created again.
        - record: epochwatch:KafkaLeaderEpochChurn:seen_4604e566
          expr: |2-
              max by (job, kafka_cluster, topic) (
                (increase(kafka_topic_leader_epoch_changes_total[10m]) > 0) / kafka_topic_partitions
              )
            >
              3
        - alert: KafkaLeaderEpochChurn
          expr: |2-
                max by (job, kafka_cluster, topic) (
                  (increase(kafka_topic_leader_epoch_changes_total[10m]) > 0) / kafka_topic_partitions
                )
              >
                3
            or
              (
                        max by (job, kafka_cluster, topic) (
                          last_over_time(epochwatch:KafkaLeaderEpochChurn:seen_4604e566[21m])
                        )
                      and on (job, kafka_cluster, topic)
                        ALERTS{alertname="KafkaLeaderEpochChurn"}
                    unless on (job, kafka_cluster, topic)
                      (kafka_topic_leader_epoch_changes_total and kafka_topic_leader_epoch_changes_total offset 10m)
                  unless on (job, kafka_cluster, topic)
                    (
                          last_over_time(epochwatch:KafkaLeaderEpochChurn:seen_4604e566{topic!=""}[21m])
                        and on (job, kafka_cluster)
                          kafka_brokers
                      unless on (job, kafka_cluster, topic)
                        kafka_topic_partitions
                    )
                unless on (job, kafka_cluster, topic)
                  (
                        ALERTS{alertname="KafkaLeaderEpochChurn",alertstate="pending"}
                      and on (job, kafka_cluster, topic)
                        time() - ALERTS_FOR_STATE{alertname="KafkaLeaderEpochChurn"} >= 900
                    unless on (job, kafka_cluster, topic)
                      last_over_time(epochwatch:KafkaLeaderEpochChurn:seen_4604e566[5m])
                  )
              )
          for: 15m
          labels:
            severity: warning
          annotations:
            description: The leader epochs of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} rose by {{ printf "%.1f" $value }} per partition in 10m.
            finding_url: http://localhost:9308/finding?alert=KafkaLeaderEpochChurn&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaLeaderEpochChurn&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaLeaderEpochChurn
            summary: A topic's leader epochs keep rising.
        - record: epochwatch:KafkaEpochErrorsSustained:seen_fe46c5b0
          expr: max by (job, kafka_cluster, broker, request, error) (rate(kafka_epoch_errors_total[3m]) > 1)
        - alert: KafkaEpochErrorsSustained
          expr: |2-
              max by (job, kafka_cluster, broker, request, error) (rate(kafka_epoch_errors_total[3m]) > 1)
            or
              (
                        max by (job, kafka_cluster, broker, request, error) (
                          last_over_time(epochwatch:KafkaEpochErrorsSustained:seen_fe46c5b0[14m])
                        )
                      and on (job, kafka_cluster, broker, request, error)
                        ALERTS{alertname="KafkaEpochErrorsSustained"}
                    unless on (job, kafka_cluster, broker)
                      (kafka_epoch_errors_total and kafka_epoch_errors_total offset 3m)
                  unless on (job, kafka_cluster, broker)
                    (
                          last_over_time(epochwatch:KafkaEpochErrorsSustained:seen_fe46c5b0{broker!=""}[14m])
                        and on (job, kafka_cluster)
                          kafka_brokers
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_up or kafka_broker_metrics_up)
                    )
                unless on (job, kafka_cluster, broker, request, error)
                  (
                        ALERTS{alertname="KafkaEpochErrorsSustained",alertstate="pending"}
                      and on (job, kafka_cluster, broker, request, error)
                        time() - ALERTS_FOR_STATE{alertname="KafkaEpochErrorsSustained"} >= 300
                    unless on (job, kafka_cluster, broker, request, error)
                      last_over_time(epochwatch:KafkaEpochErrorsSustained:seen_fe46c5b0[2m])
                  )
              )
          for: 5m
          labels:
            severity: warning
          annotations:
            description: Broker {{ $labels.broker }} answers {{ $labels.request }} with {{ $labels.error }} {{ printf "%.1f" $value }} times a second.
            finding_url: http://localhost:9308/finding?alert=KafkaEpochErrorsSustained&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaEpochErrorsSustained&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaEpochErrorsSustained
            summary: A broker keeps refusing requests for their epoch.
        - record: epochwatch:KafkaUnreachable:seen_4862872d
          expr: max by (job, kafka_cluster) (kafka_up) == 0
        - alert: KafkaUnreachable
          expr: |2-
                max by (job, kafka_cluster) (kafka_up) == 0
              or
                (
                        max by (job, kafka_cluster) (last_over_time(epochwatch:KafkaUnreachable:seen_4862872d[11m]))
                      and on (job, kafka_cluster)
                        ALERTS{alertname="KafkaUnreachable"}
                    unless on (job, kafka_cluster)
                      (kafka_up)
                  unless on (job, kafka_cluster)
                    (
                          ALERTS{alertname="KafkaUnreachable",alertstate="pending"}
                        and on (job, kafka_cluster)
                          time() - ALERTS_FOR_STATE{alertname="KafkaUnreachable"} >= 120
                      unless on (job, kafka_cluster)
                        last_over_time(epochwatch:KafkaUnreachable:seen_4862872d[1m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster) (last_over_time(epochwatch:KafkaUnreachable:seen_4862872d[2m]))
                and on (job, kafka_cluster)
                  max_over_time(count_over_time(epochwatch:KafkaUnreachable:seen_4862872d[10m:5s])[2m:5s]) > 60
              )
          for: 2m
          labels:
            severity: critical
          annotations:
            description: No broker answers epochwatch. Either the cluster is down, or it runs unwatched.
            finding_url: http://localhost:9308/finding?alert=KafkaUnreachable&cluster={{ $labels.kafka_cluster | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaUnreachable&cluster={{ $labels.kafka_cluster | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaUnreachable
            summary: No broker of the cluster answers.
        - record: epochwatch:KafkaBrokerDown:seen_7b681ec3
          expr: |2-
              max by (job, kafka_cluster, broker) (kafka_broker_up) == 0
            unless on (job, kafka_cluster)
              max by (job, kafka_cluster) (kafka_up) == 0
        - alert: KafkaBrokerDown
          expr: |2-
                  max by (job, kafka_cluster, broker) (kafka_broker_up) == 0
                unless on (job, kafka_cluster)
                  max by (job, kafka_cluster) (kafka_up) == 0
              or
                (
                        max by (job, kafka_cluster, broker) (last_over_time(epochwatch:KafkaBrokerDown:seen_7b681ec3[11m]))
                      and on (job, kafka_cluster, broker)
                        ALERTS{alertname="KafkaBrokerDown"}
                    unless on (job, kafka_cluster)
                      (kafka_up == 1)
                  unless on (job, kafka_cluster, broker)
                    (
                          ALERTS{alertname="KafkaBrokerDown",alertstate="pending"}
                        and on (job, kafka_cluster, broker)
                          time() - ALERTS_FOR_STATE{alertname="KafkaBrokerDown"} >= 300
                      unless on (job, kafka_cluster, broker)
                        last_over_time(epochwatch:KafkaBrokerDown:seen_7b681ec3[2m30s])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, broker) (last_over_time(epochwatch:KafkaBrokerDown:seen_7b681ec3[5m]))
                and on (job, kafka_cluster, broker)
                    max_over_time(count_over_time(epochwatch:KafkaBrokerDown:seen_7b681ec3[25m:12s500ms])[5m:12s500ms])
                  >
                    60
              )
          for: 5m
          labels:
            severity: warning
          annotations:
            description: Broker {{ $labels.broker }} does not answer, while others do.
            finding_url: http://localhost:9308/finding?alert=KafkaBrokerDown&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaBrokerDown&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaBrokerDown
            summary: A broker does not answer.
        - record: epochwatch:KafkaMonitoringIncomplete:seen_7dae6b2f
          expr: |2-
              (
                      max by (job, kafka_cluster, collector) (epochwatch_collector_success) == 0
                    or
                      (
                          max by (job, kafka_cluster, broker) (kafka_broker_metrics_up) == 0
                        unless on (job, kafka_cluster, broker)
                          max by (job, kafka_cluster, broker) (kafka_broker_up) == 0
                      )
                  or
                    max by (job, kafka_cluster, target) (kafka_client_metrics_up) == 0
                or
                  min by (job, kafka_cluster, limit) (epochwatch_limit_dropped) > 0
              )
            unless on (job, kafka_cluster)
              max by (job, kafka_cluster) (kafka_up) == 0
        - alert: KafkaMonitoringIncomplete
          expr: |2-
                (
                        max by (job, kafka_cluster, collector) (epochwatch_collector_success) == 0
                      or
                        (
                            max by (job, kafka_cluster, broker) (kafka_broker_metrics_up) == 0
                          unless on (job, kafka_cluster, broker)
                            max by (job, kafka_cluster, broker) (kafka_broker_up) == 0
                        )
                    or
                      max by (job, kafka_cluster, target) (kafka_client_metrics_up) == 0
                  or
                    min by (job, kafka_cluster, limit) (epochwatch_limit_dropped) > 0
                )
              unless on (job, kafka_cluster)
                max by (job, kafka_cluster) (kafka_up) == 0
            or
              (
                    max by (job, kafka_cluster, collector, broker, target, limit) (
                      last_over_time(epochwatch:KafkaMonitoringIncomplete:seen_7dae6b2f[11m])
                    )
                  and on (job, kafka_cluster, collector, broker, target, limit)
                    ALERTS{alertname="KafkaMonitoringIncomplete"}
                unless on (job, kafka_cluster)
                  (kafka_up == 1)
              )
          for: 10m
          labels:
            severity: warning
          annotations:
            description: '{{ if eq $labels.collector "storage" }}The store under --storage.path fails, so a restart loses alerts and incidents.{{ else }}{{ if $labels.collector }}The {{ $labels.collector }} collector cannot read everything{{ else if $labels.broker }}The MBeans of node {{ $labels.broker }} cannot be read{{ else if $labels.target }}The MBeans of the consumer at {{ $labels.target | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} cannot be read{{ else }}The {{ $labels.limit }} limit left out {{ printf "%.0f" $value }} item(s){{ end }}, so some alerts cannot fire.{{ end }}'
            finding_url: http://localhost:9308/finding?alert=KafkaMonitoringIncomplete&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaMonitoringIncomplete&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaMonitoringIncomplete
            summary: A source that epochwatch was given cannot be read.
        - alert: EpochwatchDown
          expr: |2-
                  (
                        0 * group by (job, kafka_cluster) (last_over_time(kafka_up[1h]))
                      unless on (job, kafka_cluster)
                        kafka_up
                    unless on (job, kafka_cluster)
                      (
                            last_over_time(kafka_up{kafka_cluster=""}[1h])
                          and on (job)
                            (kafka_up unless on (job, kafka_cluster) kafka_up offset 1h)
                        unless on (job, kafka_cluster)
                          (last_over_time(kafka_cluster_info[1h]) unless on (job, cluster_id) kafka_cluster_info)
                      )
                  )
                or
                  min by (job, kafka_cluster) (time() - epochwatch_last_poll_timestamp_seconds) > 600
              or
                (
                  max by (job, kafka_cluster) (up{job="epochwatch"}) == 0 unless on (job) last_over_time(kafka_up[1h])
                )
            or
              (
                  max by (job, kafka_cluster) (up{job="epochwatch",kafka_cluster!=""}) == 0
                unless on (job, kafka_cluster)
                  kafka_up
              )
          for: 5m
          labels:
            severity: critical
          annotations:
            description: '{{ if $value }}The last poll finished {{ humanizeDuration $value }} ago{{ else }}No epochwatch of job {{ $labels.job }} reports on this cluster{{ end }}, so no Kafka alert can fire.'
            runbook_url: http://localhost:9308/runbooks/EpochwatchDown
            summary: No epochwatch is watching the cluster.
        - alert: EpochwatchClustersUnnamed
          expr: count by (job, kafka_cluster) (group by (job, kafka_cluster, cluster_id) (kafka_cluster_info)) > 1
          for: 5m
          labels:
            severity: warning
          annotations:
            description: 'Job {{ $labels.job }} holds {{ printf "%.0f" $value }} Kafka cluster ids {{ if $labels.kafka_cluster }}under the name {{ $labels.kafka_cluster }}{{ else }}without a name{{ end }}. Give each cluster its own, with --kafka.cluster or name: in the config file.'
            runbook_url: http://localhost:9308/runbooks/EpochwatchClustersUnnamed
            summary: Several Kafka clusters pass for one, so one can hide another's outage.
        - alert: EpochwatchWatchdog
          expr: group by (job, kafka_cluster) (kafka_up) or on () vector(1)
          labels:
            severity: none
          annotations:
            description: Send this to a dead man's switch, which pages when it stops arriving.
            runbook_url: http://localhost:9308/runbooks/EpochwatchWatchdog
            summary: Alerting works. This alert always fires.
        - record: epochwatch:KafkaLogDirOffline:seen_84a4cc36
          expr: max by (job, kafka_cluster, broker, dir) (kafka_broker_log_dir_online) == 0
        - alert: KafkaLogDirOffline
          expr: |2-
              max by (job, kafka_cluster, broker, dir) (kafka_broker_log_dir_online) == 0
            or
              (
                      max by (job, kafka_cluster, broker, dir) (
                        last_over_time(epochwatch:KafkaLogDirOffline:seen_84a4cc36[11m])
                      )
                    and on (job, kafka_cluster, broker, dir)
                      ALERTS{alertname="KafkaLogDirOffline"}
                  unless on (job, kafka_cluster, broker)
                    (kafka_broker_log_dir_online)
                unless on (job, kafka_cluster, broker)
                  (
                        last_over_time(epochwatch:KafkaLogDirOffline:seen_84a4cc36{broker!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_up or kafka_broker_metrics_up)
                  )
              )
          for: 1m
          labels:
            severity: critical
          annotations:
            description: Log directory {{ $labels.dir | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} of broker {{ $labels.broker }} is offline, with every replica on it.
            finding_url: http://localhost:9308/finding?alert=KafkaLogDirOffline&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaLogDirOffline&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaLogDirOffline
            summary: A broker has taken a log directory offline.
        - record: epochwatch:KafkaDiskNearlyFull:seen_cce2359a
          expr: |-
            max by (job, kafka_cluster, broker, dir) (
                (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes) >= 0.95
              or
                  (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes)
                and
                  kafka_broker_log_dir_until_full_seconds <= 3600
            )
        - alert: KafkaDiskNearlyFull
          expr: |2-
              max by (job, kafka_cluster, broker, dir) (
                  (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes) >= 0.95
                or
                    (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes)
                  and
                    kafka_broker_log_dir_until_full_seconds <= 3600
              )
            or
              (
                          max by (job, kafka_cluster, broker, dir) (
                            last_over_time(epochwatch:KafkaDiskNearlyFull:seen_cce2359a[11m])
                          )
                        and on (job, kafka_cluster, broker, dir)
                          ALERTS{alertname="KafkaDiskNearlyFull"}
                      unless on (job, kafka_cluster, broker, dir)
                        (kafka_broker_log_dir_until_full_seconds)
                    unless on (job, kafka_cluster, broker, dir)
                      (
                          last_over_time(epochwatch:KafkaDiskNearlyFull:seen_cce2359a{broker!=""}[11m]) >= 0.95
                        and on (job, kafka_cluster, broker, dir)
                          kafka_broker_log_dir_free_bytes
                      )
                  unless on (job, kafka_cluster, broker, dir)
                    (
                          last_over_time(epochwatch:KafkaDiskNearlyFull:seen_cce2359a{broker!=""}[11m])
                        and on (job, kafka_cluster, broker)
                          kafka_broker_log_dir_online
                      unless on (job, kafka_cluster, broker, dir)
                        kafka_broker_log_dir_free_bytes
                    )
                unless on (job, kafka_cluster, broker)
                  (
                        last_over_time(epochwatch:KafkaDiskNearlyFull:seen_cce2359a{broker!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_up or kafka_broker_metrics_up)
                  )
              )
          for: 5m
          labels:
            severity: critical
          annotations:
            description: The volume of {{ $labels.dir | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} on broker {{ $labels.broker }} is {{ humanizePercentage $value }} full{{ if lt $value 9.5e-01 }}, and will be full within 1h{{ end }}.
            finding_url: http://localhost:9308/finding?alert=KafkaDiskNearlyFull&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaDiskNearlyFull&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaDiskNearlyFull
            summary: A broker's disk is nearly full.
        - record: epochwatch:KafkaDiskFilling:seen_3ad46cef
          expr: |-
            max by (job, kafka_cluster, broker, dir) (
                (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes) >= 0.85
              or
                  (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes)
                and
                  kafka_broker_log_dir_until_full_seconds <= 21600
            )
        - alert: KafkaDiskFilling
          expr: |2-
              max by (job, kafka_cluster, broker, dir) (
                  (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes) >= 0.85
                or
                    (1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes)
                  and
                    kafka_broker_log_dir_until_full_seconds <= 21600
              )
            or
              (
                          max by (job, kafka_cluster, broker, dir) (
                            last_over_time(epochwatch:KafkaDiskFilling:seen_3ad46cef[11m])
                          )
                        and on (job, kafka_cluster, broker, dir)
                          ALERTS{alertname="KafkaDiskFilling"}
                      unless on (job, kafka_cluster, broker, dir)
                        (kafka_broker_log_dir_until_full_seconds)
                    unless on (job, kafka_cluster, broker, dir)
                      (
                          last_over_time(epochwatch:KafkaDiskFilling:seen_3ad46cef{broker!=""}[11m]) >= 0.85
                        and on (job, kafka_cluster, broker, dir)
                          kafka_broker_log_dir_free_bytes
                      )
                  unless on (job, kafka_cluster, broker, dir)
                    (
                          last_over_time(epochwatch:KafkaDiskFilling:seen_3ad46cef{broker!=""}[11m])
                        and on (job, kafka_cluster, broker)
                          kafka_broker_log_dir_online
                      unless on (job, kafka_cluster, broker, dir)
                        kafka_broker_log_dir_free_bytes
                    )
                unless on (job, kafka_cluster, broker)
                  (
                        last_over_time(epochwatch:KafkaDiskFilling:seen_3ad46cef{broker!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_up or kafka_broker_metrics_up)
                  )
              )
          for: 10m
          labels:
            severity: warning
          annotations:
            description: The volume of {{ $labels.dir | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} on broker {{ $labels.broker }} is {{ humanizePercentage $value }} full{{ if lt $value 8.5e-01 }}, and will be full within 6h{{ end }}.
            finding_url: http://localhost:9308/finding?alert=KafkaDiskFilling&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaDiskFilling&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaDiskFilling
            summary: A broker's disk is filling.
        - record: epochwatch:KafkaPartitionsOffline:seen_d988e8ed
          expr: max by (job, kafka_cluster, topic) (kafka_topic_offline_partitions > 0)
        - alert: KafkaPartitionsOffline
          expr: |2-
                max by (job, kafka_cluster, topic) (kafka_topic_offline_partitions > 0)
              or
                (
                        max by (job, kafka_cluster, topic) (
                          last_over_time(epochwatch:KafkaPartitionsOffline:seen_d988e8ed[11m])
                        )
                      and on (job, kafka_cluster, topic)
                        ALERTS{alertname="KafkaPartitionsOffline"}
                    unless on (job, kafka_cluster)
                      (kafka_brokers)
                  unless on (job, kafka_cluster, topic)
                    (
                          ALERTS{alertname="KafkaPartitionsOffline",alertstate="pending"}
                        and on (job, kafka_cluster, topic)
                          time() - ALERTS_FOR_STATE{alertname="KafkaPartitionsOffline"} >= 120
                      unless on (job, kafka_cluster, topic)
                        last_over_time(epochwatch:KafkaPartitionsOffline:seen_d988e8ed[1m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, topic) (
                    last_over_time(epochwatch:KafkaPartitionsOffline:seen_d988e8ed[2m])
                  )
                and on (job, kafka_cluster, topic)
                  max_over_time(count_over_time(epochwatch:KafkaPartitionsOffline:seen_d988e8ed[10m:5s])[2m:5s]) > 60
              )
          for: 2m
          labels:
            severity: critical
          annotations:
            description: '{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} can be neither read nor written.'
            finding_url: http://localhost:9308/finding?alert=KafkaPartitionsOffline&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaPartitionsOffline&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaPartitionsOffline
            summary: Partitions have no leader.
        - record: epochwatch:KafkaUnderMinISR:seen_8277d8e6
          expr: |2-
              (max by (job, kafka_cluster, topic) (kafka_topic_under_min_isr_partitions > 0))
            or
              label_replace(
                max by (job, kafka_cluster) (kafka_unplaced_under_min_isr_partitions > 0),
                "evidence",
                "suspected",
                "",
                ""
              )
        - alert: KafkaUnderMinISR
          expr: |2-
                  (max by (job, kafka_cluster, topic) (kafka_topic_under_min_isr_partitions > 0))
                or
                  label_replace(
                    max by (job, kafka_cluster) (kafka_unplaced_under_min_isr_partitions > 0),
                    "evidence",
                    "suspected",
                    "",
                    ""
                  )
              or
                (
                            max by (job, kafka_cluster, topic, evidence) (
                              last_over_time(epochwatch:KafkaUnderMinISR:seen_8277d8e6[11m])
                            )
                          and on (job, kafka_cluster, topic, evidence)
                            ALERTS{alertname="KafkaUnderMinISR"}
                        unless on (job, kafka_cluster, topic)
                          (kafka_topic_under_min_isr_partitions)
                      unless on (job, kafka_cluster, topic)
                        (
                              last_over_time(epochwatch:KafkaUnderMinISR:seen_8277d8e6{topic!=""}[11m])
                            and on (job, kafka_cluster)
                              kafka_brokers
                          unless on (job, kafka_cluster, topic)
                            kafka_topic_partitions
                        )
                    unless on (job, kafka_cluster, topic)
                      (kafka_unplaced_under_min_isr_partitions)
                  unless on (job, kafka_cluster, topic, evidence)
                    (
                          ALERTS{alertname="KafkaUnderMinISR",alertstate="pending"}
                        and on (job, kafka_cluster, topic, evidence)
                          time() - ALERTS_FOR_STATE{alertname="KafkaUnderMinISR"} >= 120
                      unless on (job, kafka_cluster, topic, evidence)
                        last_over_time(epochwatch:KafkaUnderMinISR:seen_8277d8e6[1m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, topic, evidence) (
                    last_over_time(epochwatch:KafkaUnderMinISR:seen_8277d8e6[2m])
                  )
                and on (job, kafka_cluster, topic, evidence)
                  max_over_time(count_over_time(epochwatch:KafkaUnderMinISR:seen_8277d8e6[10m:5s])[2m:5s]) > 60
              )
          for: 2m
          labels:
            severity: critical
          annotations:
            description: '{{ printf "%.0f" $value }} partition(s){{ if $labels.topic }} of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }}{{ end }} are under min.insync.replicas, so acks=all writes fail.'
            finding_url: http://localhost:9308/finding?alert=KafkaUnderMinISR&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaUnderMinISR&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaUnderMinISR
            summary: 'Partitions refuse writes: too few replicas are in sync.'
        - record: epochwatch:KafkaTooFewReplicas:seen_c08c74e6
          expr: max by (job, kafka_cluster, topic) (kafka_topic_too_few_replicas_partitions > 0)
        - alert: KafkaTooFewReplicas
          expr: |2-
              max by (job, kafka_cluster, topic) (kafka_topic_too_few_replicas_partitions > 0)
            or
              (
                      max by (job, kafka_cluster, topic) (
                        last_over_time(epochwatch:KafkaTooFewReplicas:seen_c08c74e6[11m])
                      )
                    and on (job, kafka_cluster, topic)
                      ALERTS{alertname="KafkaTooFewReplicas"}
                  unless on (job, kafka_cluster, topic)
                    (kafka_topic_under_min_isr_partitions)
                unless on (job, kafka_cluster, topic)
                  (
                        last_over_time(epochwatch:KafkaTooFewReplicas:seen_c08c74e6{topic!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, topic)
                      kafka_topic_partitions
                  )
              )
          for: 5m
          labels:
            severity: warning
          annotations:
            description: The replication factor of {{ printf "%.0f" $value }} partition(s) of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} is below min.insync.replicas.
            finding_url: http://localhost:9308/finding?alert=KafkaTooFewReplicas&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaTooFewReplicas&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaTooFewReplicas
            summary: A topic's replication factor is below its min.insync.replicas.
        - record: epochwatch:KafkaUnderReplicated:seen_f37b26f3
          expr: max by (job, kafka_cluster, topic) (kafka_topic_under_replicated_partitions > 0)
        - alert: KafkaUnderReplicated
          expr: |2-
              max by (job, kafka_cluster, topic) (kafka_topic_under_replicated_partitions > 0)
            or
              (
                    max by (job, kafka_cluster, topic) (
                      last_over_time(epochwatch:KafkaUnderReplicated:seen_f37b26f3[11m])
                    )
                  and on (job, kafka_cluster, topic)
                    ALERTS{alertname="KafkaUnderReplicated"}
                unless on (job, kafka_cluster)
                  (kafka_brokers)
              )
          for: 15m
          labels:
            severity: warning
          annotations:
            description: '{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} have a replica out of sync.'
            finding_url: http://localhost:9308/finding?alert=KafkaUnderReplicated&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaUnderReplicated&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaUnderReplicated
            summary: Replicas stay out of sync.
        - record: epochwatch:KafkaCanaryFailing:seen_2db2d22a
          expr: max by (job, kafka_cluster, broker) (kafka_canary_up) == 0
        - alert: KafkaCanaryFailing
          expr: |2-
                max by (job, kafka_cluster, broker) (kafka_canary_up) == 0
              or
                (
                          max by (job, kafka_cluster, broker) (
                            last_over_time(epochwatch:KafkaCanaryFailing:seen_2db2d22a[11m])
                          )
                        and on (job, kafka_cluster, broker)
                          ALERTS{alertname="KafkaCanaryFailing"}
                      unless on (job, kafka_cluster, broker)
                        (kafka_canary_up)
                    unless on (job, kafka_cluster, broker)
                      (
                            last_over_time(epochwatch:KafkaCanaryFailing:seen_2db2d22a{broker!=""}[11m])
                          and on (job, kafka_cluster)
                            kafka_canary_up
                        unless on (job, kafka_cluster, broker)
                          kafka_canary_up
                      )
                  unless on (job, kafka_cluster, broker)
                    (
                          ALERTS{alertname="KafkaCanaryFailing",alertstate="pending"}
                        and on (job, kafka_cluster, broker)
                          time() - ALERTS_FOR_STATE{alertname="KafkaCanaryFailing"} >= 120
                      unless on (job, kafka_cluster, broker)
                        last_over_time(epochwatch:KafkaCanaryFailing:seen_2db2d22a[1m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, broker) (
                    last_over_time(epochwatch:KafkaCanaryFailing:seen_2db2d22a[2m])
                  )
                and on (job, kafka_cluster, broker)
                  max_over_time(count_over_time(epochwatch:KafkaCanaryFailing:seen_2db2d22a[10m:5s])[2m:5s]) > 60
              )
          for: 2m
          labels:
            severity: critical
          annotations:
            description: The canary fails on broker {{ $labels.broker }}, so clients of its partitions probably fail too.
            finding_url: http://localhost:9308/finding?alert=KafkaCanaryFailing&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaCanaryFailing&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaCanaryFailing
            summary: A record cannot be written through a broker and read back.
        - record: epochwatch:KafkaBrokerOverloaded:seen_f76f0f5d
          expr: |2-
              max by (job, kafka_cluster, broker) ((1 - kafka_broker_request_handler_idle_ratio) > 0.8)
            or
              max by (job, kafka_cluster, broker, request) (
                kafka_broker_request_p99_seconds > 1 unless rate(kafka_broker_requests_total[5m]) < 1
              )
        - alert: KafkaBrokerOverloaded
          expr: |2-
                  max by (job, kafka_cluster, broker) ((1 - kafka_broker_request_handler_idle_ratio) > 0.8)
                or
                  max by (job, kafka_cluster, broker, request) (
                    kafka_broker_request_p99_seconds > 1 unless rate(kafka_broker_requests_total[5m]) < 1
                  )
              or
                (
                          max by (job, kafka_cluster, broker, request) (
                            last_over_time(epochwatch:KafkaBrokerOverloaded:seen_f76f0f5d[11m])
                          )
                        and on (job, kafka_cluster, broker, request)
                          ALERTS{alertname="KafkaBrokerOverloaded"}
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_metrics_up == 1)
                    unless on (job, kafka_cluster, broker)
                      (
                            last_over_time(epochwatch:KafkaBrokerOverloaded:seen_f76f0f5d{broker!=""}[11m])
                          and on (job, kafka_cluster)
                            kafka_brokers
                        unless on (job, kafka_cluster, broker)
                          (kafka_broker_up or kafka_broker_metrics_up)
                      )
                  unless on (job, kafka_cluster, broker, request)
                    (
                          ALERTS{alertname="KafkaBrokerOverloaded",alertstate="pending"}
                        and on (job, kafka_cluster, broker, request)
                          time() - ALERTS_FOR_STATE{alertname="KafkaBrokerOverloaded"} >= 600
                      unless on (job, kafka_cluster, broker, request)
                        last_over_time(epochwatch:KafkaBrokerOverloaded:seen_f76f0f5d[5m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, broker, request) (
                    last_over_time(epochwatch:KafkaBrokerOverloaded:seen_f76f0f5d[10m])
                  )
                and on (job, kafka_cluster, broker, request)
                    max_over_time(count_over_time(epochwatch:KafkaBrokerOverloaded:seen_f76f0f5d[50m:25s])[10m:25s])
                  >
                    60
              )
          for: 10m
          keep_firing_for: 5m
          labels:
            severity: warning
          annotations:
            description: '{{ if $labels.request }}The slowest 1% of {{ $labels.request }} requests take {{ printf "%.1f" $value }} s on broker {{ $labels.broker }}.{{ else }}The request handlers of broker {{ $labels.broker }} are busy for {{ humanizePercentage $value }} of the time.{{ end }}'
            finding_url: http://localhost:9308/finding?alert=KafkaBrokerOverloaded&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaBrokerOverloaded&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaBrokerOverloaded
            summary: A broker cannot keep up with its requests.
        - record: epochwatch:KafkaFetchSessionErrorSpike:seen_8601a2d3
          expr: |2-
              max by (job, kafka_cluster, broker, error) (
                  (
                            increase(kafka_fetch_session_errors_total[1m])
                          / ignoring (broker, error) group_left ()
                            (delta(epochwatch_last_poll_timestamp_seconds[1m]) > 0)
                        or
                            increase(kafka_fetch_session_errors_total[2m])
                          / ignoring (broker, error) group_left ()
                            (delta(epochwatch_last_poll_timestamp_seconds[2m]) > 0)
                      or
                        rate(kafka_fetch_session_errors_total[1m])
                    or
                      irate(kafka_fetch_session_errors_total[5m])
                  )
                and
                  kafka_fetch_session_errors_total
              )
            >
              1
        - alert: KafkaFetchSessionErrorSpike
          expr: |2-
                  max by (job, kafka_cluster, broker, error) (
                      (
                                increase(kafka_fetch_session_errors_total[1m])
                              / ignoring (broker, error) group_left ()
                                (delta(epochwatch_last_poll_timestamp_seconds[1m]) > 0)
                            or
                                increase(kafka_fetch_session_errors_total[2m])
                              / ignoring (broker, error) group_left ()
                                (delta(epochwatch_last_poll_timestamp_seconds[2m]) > 0)
                          or
                            rate(kafka_fetch_session_errors_total[1m])
                        or
                          irate(kafka_fetch_session_errors_total[5m])
                      )
                    and
                      kafka_fetch_session_errors_total
                  )
                >
                  1
              or
                (
                          max by (job, kafka_cluster, broker, error) (
                            last_over_time(epochwatch:KafkaFetchSessionErrorSpike:seen_8601a2d3[12m])
                          )
                        and on (job, kafka_cluster, broker, error)
                          ALERTS{alertname="KafkaFetchSessionErrorSpike"}
                      unless on (job, kafka_cluster, broker)
                        (kafka_fetch_session_errors_total and kafka_fetch_session_errors_total offset 1m)
                    unless on (job, kafka_cluster, broker)
                      (
                            last_over_time(epochwatch:KafkaFetchSessionErrorSpike:seen_8601a2d3{broker!=""}[12m])
                          and on (job, kafka_cluster)
                            kafka_brokers
                        unless on (job, kafka_cluster, broker)
                          (kafka_broker_up or kafka_broker_metrics_up)
                      )
                  unless on (job, kafka_cluster, broker, error)
                    (
                          ALERTS{alertname="KafkaFetchSessionErrorSpike",alertstate="pending"}
                        and on (job, kafka_cluster, broker, error)
                          time() - ALERTS_FOR_STATE{alertname="KafkaFetchSessionErrorSpike"} >= 120
                      unless on (job, kafka_cluster, broker, error)
                        last_over_time(epochwatch:KafkaFetchSessionErrorSpike:seen_8601a2d3[1m])
                    )
                )
            or
              (
                  max by (job, kafka_cluster, broker, error) (
                    last_over_time(epochwatch:KafkaFetchSessionErrorSpike:seen_8601a2d3[2m])
                  )
                and on (job, kafka_cluster, broker, error)
                    max_over_time(count_over_time(epochwatch:KafkaFetchSessionErrorSpike:seen_8601a2d3[10m:5s])[2m:5s])
                  >
                    60
              )
          for: 2m
          keep_firing_for: 1m
          labels:
            severity: critical
          annotations:
            description: Broker {{ $labels.broker }} answers {{ printf "%.1f" $value }} fetches a second with {{ $labels.error }}.
            finding_url: http://localhost:9308/finding?alert=KafkaFetchSessionErrorSpike&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaFetchSessionErrorSpike&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaFetchSessionErrorSpike
            summary: A broker keeps answering fetches with session errors.
        - record: epochwatch:KafkaFetchSessionErrorBurst:seen_fe54af06
          expr: |2-
              max by (job, kafka_cluster, broker, error) (
                round(increase(kafka_fetch_session_errors_total[2m])) > 100 and kafka_fetch_session_errors_total
              )
            unless on (job, kafka_cluster, broker)
              (time() - last_over_time(kafka_broker_start_time_seconds[2m]) < 360)
        - alert: KafkaFetchSessionErrorBurst
          expr: |2-
                max by (job, kafka_cluster, broker, error) (
                  round(increase(kafka_fetch_session_errors_total[2m])) > 100 and kafka_fetch_session_errors_total
                )
              unless on (job, kafka_cluster, broker)
                (time() - last_over_time(kafka_broker_start_time_seconds[2m]) < 360)
            or
              (
                      max by (job, kafka_cluster, broker, error) (
                        last_over_time(epochwatch:KafkaFetchSessionErrorBurst:seen_fe54af06[11m])
                      )
                    and on (job, kafka_cluster, broker, error)
                      ALERTS{alertname="KafkaFetchSessionErrorBurst"}
                  unless on (job, kafka_cluster, broker)
                    (kafka_fetch_session_errors_total)
                unless on (job, kafka_cluster, broker)
                  (
                        last_over_time(epochwatch:KafkaFetchSessionErrorBurst:seen_fe54af06{broker!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_up or kafka_broker_metrics_up)
                  )
              )
          keep_firing_for: 5m
          labels:
            severity: warning
          annotations:
            description: Broker {{ $labels.broker }} answered {{ printf "%.0f" $value }} fetches with {{ $labels.error }} in 2m.
            finding_url: http://localhost:9308/finding?alert=KafkaFetchSessionErrorBurst&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaFetchSessionErrorBurst&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaFetchSessionErrorBurst
            summary: A broker answered a burst of fetches with session errors.
        - record: epochwatch:KafkaFetchSessionCacheThrashing:seen_32b00cd0
          expr: |2-
                  max by (job, kafka_cluster, broker) (rate(kafka_fetch_session_evictions_total[5m])) * 120
                /
                  (
                      max by (job, kafka_cluster, broker) (kafka_fetch_session_slots > 0)
                    or
                      max by (job, kafka_cluster, broker) (kafka_fetch_sessions > 0)
                  )
              >
                0.7
            or
              (
                      max by (job, kafka_cluster, broker) (rate(kafka_fetch_session_evictions_total[5m])) * 120
                    /
                      (
                          max by (job, kafka_cluster, broker) (kafka_fetch_session_slots > 0)
                        or
                          max by (job, kafka_cluster, broker) (kafka_fetch_sessions > 0)
                      )
                  >
                    0
                and on (job, kafka_cluster, broker)
                  rate(kafka_fetch_session_errors_total{error="FETCH_SESSION_ID_NOT_FOUND"}[5m]) > 0.1
              )
        - alert: KafkaFetchSessionCacheThrashing
          expr: |2-
                    max by (job, kafka_cluster, broker) (rate(kafka_fetch_session_evictions_total[5m])) * 120
                  /
                    (
                        max by (job, kafka_cluster, broker) (kafka_fetch_session_slots > 0)
                      or
                        max by (job, kafka_cluster, broker) (kafka_fetch_sessions > 0)
                    )
                >
                  0.7
              or
                (
                        max by (job, kafka_cluster, broker) (rate(kafka_fetch_session_evictions_total[5m])) * 120
                      /
                        (
                            max by (job, kafka_cluster, broker) (kafka_fetch_session_slots > 0)
                          or
                            max by (job, kafka_cluster, broker) (kafka_fetch_sessions > 0)
                        )
                    >
                      0
                  and on (job, kafka_cluster, broker)
                    rate(kafka_fetch_session_errors_total{error="FETCH_SESSION_ID_NOT_FOUND"}[5m]) > 0.1
                )
            or
              (
                        max by (job, kafka_cluster, broker) (
                          last_over_time(epochwatch:KafkaFetchSessionCacheThrashing:seen_32b00cd0[16m])
                        )
                      and on (job, kafka_cluster, broker)
                        ALERTS{alertname="KafkaFetchSessionCacheThrashing"}
                    unless on (job, kafka_cluster, broker)
                      (kafka_fetch_session_evictions_total and kafka_fetch_session_evictions_total offset 5m)
                  unless on (job, kafka_cluster, broker)
                    (
                          last_over_time(epochwatch:KafkaFetchSessionCacheThrashing:seen_32b00cd0{broker!=""}[16m])
                        and on (job, kafka_cluster)
                          kafka_brokers
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_up or kafka_broker_metrics_up)
                    )
                unless on (job, kafka_cluster, broker)
                  (
                        ALERTS{alertname="KafkaFetchSessionCacheThrashing",alertstate="pending"}
                      and on (job, kafka_cluster, broker)
                        time() - ALERTS_FOR_STATE{alertname="KafkaFetchSessionCacheThrashing"} >= 900
                    unless on (job, kafka_cluster, broker)
                      last_over_time(epochwatch:KafkaFetchSessionCacheThrashing:seen_32b00cd0[10m])
                  )
              )
          for: 15m
          labels:
            severity: warning
          annotations:
            description: Broker {{ $labels.broker }} has a session turnover of {{ printf "%.2f" $value }}, where 1 replaces the whole cache every two minutes. Either a client leaks sessions or the cache is too small.
            finding_url: http://localhost:9308/finding?alert=KafkaFetchSessionCacheThrashing&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaFetchSessionCacheThrashing&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaFetchSessionCacheThrashing
            summary: A broker's fetch session cache keeps evicting sessions.
        - record: epochwatch:KafkaFetchSessionsRefused:seen_d1c6cf54
          expr: |2-
              max by (job, kafka_cluster, broker) (
                  sum without (result) (rate(kafka_fetch_session_probes_total{result="refused"}[5m]))
                /
                  sum without (result) (rate(kafka_fetch_session_probes_total{result!="throttled"}[5m]))
              )
            >
              0.5
        - alert: KafkaFetchSessionsRefused
          expr: |2-
                max by (job, kafka_cluster, broker) (
                    sum without (result) (rate(kafka_fetch_session_probes_total{result="refused"}[5m]))
                  /
                    sum without (result) (rate(kafka_fetch_session_probes_total{result!="throttled"}[5m]))
                )
              >
                0.5
            or
              (
                        max by (job, kafka_cluster, broker) (
                          last_over_time(epochwatch:KafkaFetchSessionsRefused:seen_d1c6cf54[16m])
                        )
                      and on (job, kafka_cluster, broker)
                        ALERTS{alertname="KafkaFetchSessionsRefused"}
                    unless on (job, kafka_cluster, broker)
                      (rate(kafka_fetch_session_probes_total[5m]) and kafka_fetch_session_probes_total)
                  unless on (job, kafka_cluster, broker)
                    (
                          last_over_time(epochwatch:KafkaFetchSessionsRefused:seen_d1c6cf54{broker!=""}[16m])
                        and on (job, kafka_cluster)
                          kafka_brokers
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_up or kafka_broker_metrics_up)
                    )
                unless on (job, kafka_cluster, broker)
                  (
                        ALERTS{alertname="KafkaFetchSessionsRefused",alertstate="pending"}
                      and on (job, kafka_cluster, broker)
                        time() - ALERTS_FOR_STATE{alertname="KafkaFetchSessionsRefused"} >= 600
                    unless on (job, kafka_cluster, broker)
                      last_over_time(epochwatch:KafkaFetchSessionsRefused:seen_d1c6cf54[5m])
                  )
              )
          for: 10m
          labels:
            severity: warning
          annotations:
            description: Broker {{ $labels.broker }} refused {{ humanizePercentage $value }} of the session probes in 5m. Clients without a session send a full fetch every time.
            finding_url: http://localhost:9308/finding?alert=KafkaFetchSessionsRefused&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaFetchSessionsRefused&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaFetchSessionsRefused
            summary: A broker refuses new fetch sessions.
        - record: epochwatch:KafkaRebalanceStorm:seen_df2dcdaa
          expr: |2-
              (
                  max by (job, kafka_cluster, consumergroup) (rate(kafka_consumergroup_rebalances_total[5m]) * 60 > 1)
                and on (job, kafka_cluster, consumergroup)
                  (
                      last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled|stopped"}[5m])
                    or
                      kafka_consumergroup_standing_seconds{reason="unproven"} > 10
                  )
              )
            or
              label_replace(
                      max by (job, kafka_cluster, broker) (
                        sum without (protocol) (rate(kafka_broker_group_rebalances_total[5m]))
                      )
                    *
                      60
                  >
                    1
                and on (job, kafka_cluster, broker)
                  label_replace(
                      kafka_consumergroup_info
                    and on (job, kafka_cluster, consumergroup)
                      (
                            last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled"}[5m])
                          unless on (job, kafka_cluster, consumergroup)
                            kafka_consumergroup_epoch
                        unless on (job, kafka_cluster, consumergroup)
                          rate(kafka_consumergroup_rebalances_total[5m]) * 60 > 1
                      ),
                    "broker",
                    "$1",
                    "coordinator",
                    "(.*)"
                  ),
                "evidence",
                "suspected",
                "",
                ""
              )
        - alert: KafkaRebalanceStorm
          expr: |2-
                (
                    max by (job, kafka_cluster, consumergroup) (rate(kafka_consumergroup_rebalances_total[5m]) * 60 > 1)
                  and on (job, kafka_cluster, consumergroup)
                    (
                        last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled|stopped"}[5m])
                      or
                        kafka_consumergroup_standing_seconds{reason="unproven"} > 10
                    )
                )
              or
                label_replace(
                        max by (job, kafka_cluster, broker) (
                          sum without (protocol) (rate(kafka_broker_group_rebalances_total[5m]))
                        )
                      *
                        60
                    >
                      1
                  and on (job, kafka_cluster, broker)
                    label_replace(
                        kafka_consumergroup_info
                      and on (job, kafka_cluster, consumergroup)
                        (
                              last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled"}[5m])
                            unless on (job, kafka_cluster, consumergroup)
                              kafka_consumergroup_epoch
                          unless on (job, kafka_cluster, consumergroup)
                            rate(kafka_consumergroup_rebalances_total[5m]) * 60 > 1
                        ),
                      "broker",
                      "$1",
                      "coordinator",
                      "(.*)"
                    ),
                  "evidence",
                  "suspected",
                  "",
                  ""
                )
            or
              (
                            max by (job, kafka_cluster, consumergroup, broker, evidence) (
                              last_over_time(epochwatch:KafkaRebalanceStorm:seen_df2dcdaa[16m])
                            )
                          and on (job, kafka_cluster, consumergroup, broker, evidence)
                            ALERTS{alertname="KafkaRebalanceStorm"}
                        unless on (job, kafka_cluster, consumergroup)
                          (
                              kafka_consumergroup_rebalances_total and kafka_consumergroup_rebalances_total offset 5m
                            and on (job, kafka_cluster, consumergroup)
                              (kafka_consumergroup_status or kafka_consumergroup_uncommitted_partitions)
                          )
                      unless on (job, kafka_cluster, consumergroup)
                        (
                              last_over_time(epochwatch:KafkaRebalanceStorm:seen_df2dcdaa{consumergroup!=""}[16m])
                            and on (job, kafka_cluster)
                              epochwatch_groups_complete == 1
                          unless on (job, kafka_cluster, consumergroup)
                            kafka_consumergroup_info
                        )
                    unless on (job, kafka_cluster, broker)
                      (
                          kafka_broker_group_rebalances_total and kafka_broker_group_rebalances_total offset 5m
                        and on (job, kafka_cluster)
                          epochwatch_groups_complete == 1
                      )
                  unless on (job, kafka_cluster, broker)
                    (
                          last_over_time(epochwatch:KafkaRebalanceStorm:seen_df2dcdaa{broker!=""}[16m])
                        and on (job, kafka_cluster)
                          kafka_brokers
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_up or kafka_broker_metrics_up)
                    )
                unless on (job, kafka_cluster, consumergroup, broker, evidence)
                  (
                        ALERTS{alertname="KafkaRebalanceStorm",alertstate="pending"}
                      and on (job, kafka_cluster, consumergroup, broker, evidence)
                        time() - ALERTS_FOR_STATE{alertname="KafkaRebalanceStorm"} >= 600
                    unless on (job, kafka_cluster, consumergroup, broker, evidence)
                      last_over_time(epochwatch:KafkaRebalanceStorm:seen_df2dcdaa[5m])
                  )
              )
          for: 10m
          keep_firing_for: 1m
          labels:
            severity: critical
          annotations:
            description: '{{ if $labels.evidence }}A storm is suspected: coordinator {{ $labels.broker }} completes {{ printf "%.1f" $value }} rebalances a minute, and one of its groups is falling behind.{{ else }}Group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} rebalances {{ printf "%.1f" $value }} times a minute and is not keeping up.{{ end }}'
            finding_url: http://localhost:9308/finding?alert=KafkaRebalanceStorm&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaRebalanceStorm&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaRebalanceStorm
            summary: A consumer group keeps rebalancing and is losing ground.
        - record: epochwatch:KafkaConsumerSessionTimeouts:seen_debedff3
          expr: |2-
              (
                max by (job, kafka_cluster, consumergroup) (
                  round(increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[10m])) > 2
                )
              )
            or
              label_replace(
                      max by (job, kafka_cluster, broker) (
                        round(
                          sum without (request) (
                            increase(kafka_broker_group_errors_total{error="UNKNOWN_MEMBER_ID",request=~".*Heartbeat"}[10m])
                          )
                        )
                      )
                    >
                      2
                  unless on (job, kafka_cluster, broker)
                    label_replace(
                        kafka_consumergroup_info
                      and on (job, kafka_cluster, consumergroup)
                        increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[10m]) > 0,
                      "broker",
                      "$1",
                      "coordinator",
                      "(.*)"
                    )
                unless on (job, kafka_cluster)
                  (
                      increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[10m]) > 0
                    unless on (job, kafka_cluster, consumergroup)
                      kafka_consumergroup_info
                  ),
                "evidence",
                "suspected",
                "",
                ""
              )
        - alert: KafkaConsumerSessionTimeouts
          expr: |2-
                (
                  max by (job, kafka_cluster, consumergroup) (
                    round(increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[10m])) > 2
                  )
                )
              or
                label_replace(
                        max by (job, kafka_cluster, broker) (
                          round(
                            sum without (request) (
                              increase(kafka_broker_group_errors_total{error="UNKNOWN_MEMBER_ID",request=~".*Heartbeat"}[10m])
                            )
                          )
                        )
                      >
                        2
                    unless on (job, kafka_cluster, broker)
                      label_replace(
                          kafka_consumergroup_info
                        and on (job, kafka_cluster, consumergroup)
                          increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[10m]) > 0,
                        "broker",
                        "$1",
                        "coordinator",
                        "(.*)"
                      )
                  unless on (job, kafka_cluster)
                    (
                        increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[10m]) > 0
                      unless on (job, kafka_cluster, consumergroup)
                        kafka_consumergroup_info
                    ),
                  "evidence",
                  "suspected",
                  "",
                  ""
                )
            or
              (
                          max by (job, kafka_cluster, consumergroup, broker, evidence) (
                            last_over_time(epochwatch:KafkaConsumerSessionTimeouts:seen_debedff3[11m])
                          )
                        and on (job, kafka_cluster, consumergroup, broker, evidence)
                          ALERTS{alertname="KafkaConsumerSessionTimeouts"}
                      unless on (job, kafka_cluster, consumergroup)
                        (kafka_consumergroup_member_departures_total{reason="session_timeout"})
                    unless on (job, kafka_cluster, consumergroup)
                      (
                            last_over_time(epochwatch:KafkaConsumerSessionTimeouts:seen_debedff3{consumergroup!=""}[11m])
                          and on (job, kafka_cluster)
                            epochwatch_groups_complete == 1
                        unless on (job, kafka_cluster, consumergroup)
                          kafka_consumergroup_info
                      )
                  unless on (job, kafka_cluster, broker)
                    (kafka_broker_group_errors_total{error="UNKNOWN_MEMBER_ID"})
                unless on (job, kafka_cluster, broker)
                  (
                        last_over_time(epochwatch:KafkaConsumerSessionTimeouts:seen_debedff3{broker!=""}[11m])
                      and on (job, kafka_cluster)
                        kafka_brokers
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_up or kafka_broker_metrics_up)
                  )
              )
          labels:
            severity: warning
          annotations:
            description: '{{ if $labels.evidence }}Session timeouts are suspected: coordinator {{ $labels.broker }} answered {{ printf "%.0f" $value }} heartbeats with UNKNOWN_MEMBER_ID in 10m.{{ else }}Group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} lost {{ printf "%.0f" $value }} member(s) to session timeouts in 10m.{{ end }}'
            finding_url: http://localhost:9308/finding?alert=KafkaConsumerSessionTimeouts&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaConsumerSessionTimeouts&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaConsumerSessionTimeouts
            summary: Consumers keep being expelled for missing heartbeats.
        - record: epochwatch:KafkaHeartbeatErrors:seen_285ebd82
          expr: |2-
              max by (job, kafka_cluster, broker) (
                  (
                      sum without (request, error) (
                          increase(kafka_broker_group_errors_total{error!="REBALANCE_IN_PROGRESS",request=~".*Heartbeat"}[5m])
                        >
                          0
                      )
                    >
                      2
                  )
                /
                  sum without (request) (increase(kafka_broker_group_heartbeats_total[5m]) > 0)
              )
            >
              0.05
        - alert: KafkaHeartbeatErrors
          expr: |2-
                max by (job, kafka_cluster, broker) (
                    (
                        sum without (request, error) (
                            increase(kafka_broker_group_errors_total{error!="REBALANCE_IN_PROGRESS",request=~".*Heartbeat"}[5m])
                          >
                            0
                        )
                      >
                        2
                    )
                  /
                    sum without (request) (increase(kafka_broker_group_heartbeats_total[5m]) > 0)
                )
              >
                0.05
            or
              (
                        max by (job, kafka_cluster, broker) (
                          last_over_time(epochwatch:KafkaHeartbeatErrors:seen_285ebd82[16m])
                        )
                      and on (job, kafka_cluster, broker)
                        ALERTS{alertname="KafkaHeartbeatErrors"}
                    unless on (job, kafka_cluster, broker)
                      (kafka_broker_group_heartbeats_total and kafka_broker_group_heartbeats_total offset 5m)
                  unless on (job, kafka_cluster, broker)
                    (
                          last_over_time(epochwatch:KafkaHeartbeatErrors:seen_285ebd82{broker!=""}[16m])
                        and on (job, kafka_cluster)
                          kafka_brokers
                      unless on (job, kafka_cluster, broker)
                        (kafka_broker_up or kafka_broker_metrics_up)
                    )
                unless on (job, kafka_cluster, broker)
                  (
                        ALERTS{alertname="KafkaHeartbeatErrors",alertstate="pending"}
                      and on (job, kafka_cluster, broker)
                        time() - ALERTS_FOR_STATE{alertname="KafkaHeartbeatErrors"} >= 600
                    unless on (job, kafka_cluster, broker)
                      last_over_time(epochwatch:KafkaHeartbeatErrors:seen_285ebd82[5m])
                  )
              )
          for: 10m
          labels:
            severity: warning
          annotations:
            description: Broker {{ $labels.broker }} rejected {{ humanizePercentage $value }} of its group heartbeats in 5m.
            finding_url: http://localhost:9308/finding?alert=KafkaHeartbeatErrors&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaHeartbeatErrors&cluster={{ $labels.kafka_cluster | urlquery }}&broker={{ $labels.broker | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaHeartbeatErrors
            summary: A coordinator keeps rejecting group heartbeats.
        - record: epochwatch:KafkaHeartbeatRateDropped:seen_524bdfca
          expr: |2-
                  1
                -
                    sum by (job, kafka_cluster) (
                      max by (job, kafka_cluster, broker, request) (rate(kafka_broker_group_heartbeats_total[5m]))
                    )
                  /
                    (
                        sum by (job, kafka_cluster) (
                          max by (job, kafka_cluster, broker, request) (
                            rate(kafka_broker_group_heartbeats_total[5m] offset 30m)
                          )
                        )
                      >
                        1
                    )
              >
                0.5
            unless on (job, kafka_cluster)
              max by (job, kafka_cluster, broker) (kafka_broker_metrics_up) == 0
        - alert: KafkaHeartbeatRateDropped
          expr: |2-
                    1
                  -
                      sum by (job, kafka_cluster) (
                        max by (job, kafka_cluster, broker, request) (rate(kafka_broker_group_heartbeats_total[5m]))
                      )
                    /
                      (
                          sum by (job, kafka_cluster) (
                            max by (job, kafka_cluster, broker, request) (
                              rate(kafka_broker_group_heartbeats_total[5m] offset 30m)
                            )
                          )
                        >
                          1
                      )
                >
                  0.5
              unless on (job, kafka_cluster)
                max by (job, kafka_cluster, broker) (kafka_broker_metrics_up) == 0
            or
              (
                      max by (job, kafka_cluster) (
                        last_over_time(epochwatch:KafkaHeartbeatRateDropped:seen_524bdfca[16m])
                      )
                    and on (job, kafka_cluster)
                      ALERTS{alertname="KafkaHeartbeatRateDropped"}
                  unless on (job, kafka_cluster)
                    (
                        kafka_broker_group_heartbeats_total and kafka_broker_group_heartbeats_total offset 5m
                      unless on (job, kafka_cluster)
                        max by (job, kafka_cluster, broker) (kafka_broker_metrics_up) == 0
                    )
                unless on (job, kafka_cluster)
                  (
                        ALERTS{alertname="KafkaHeartbeatRateDropped",alertstate="pending"}
                      and on (job, kafka_cluster)
                        time() - ALERTS_FOR_STATE{alertname="KafkaHeartbeatRateDropped"} >= 600
                    unless on (job, kafka_cluster)
                      last_over_time(epochwatch:KafkaHeartbeatRateDropped:seen_524bdfca[5m])
                  )
              )
          for: 10m
          labels:
            severity: warning
          annotations:
            description: The cluster receives {{ humanizePercentage $value }} fewer group heartbeats than 30m ago.
            finding_url: http://localhost:9308/finding?alert=KafkaHeartbeatRateDropped&cluster={{ $labels.kafka_cluster | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaHeartbeatRateDropped&cluster={{ $labels.kafka_cluster | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaHeartbeatRateDropped
            summary: Consumers send far fewer heartbeats than they did.
        - record: epochwatch:KafkaTransactionBlocksConsumers:seen_2f643694
          expr: max by (job, kafka_cluster, topic) (kafka_topic_blocking_transaction_seconds > 300)
        - alert: KafkaTransactionBlocksConsumers
          expr: |2-
              max by (job, kafka_cluster, topic) (kafka_topic_blocking_transaction_seconds > 300)
            or
              (
                      max by (job, kafka_cluster, topic) (
                        last_over_time(epochwatch:KafkaTransactionBlocksConsumers:seen_2f643694[11m])
                      )
                    and on (job, kafka_cluster, topic)
                      ALERTS{alertname="KafkaTransactionBlocksConsumers"}
                  unless on (job, kafka_cluster, topic)
                    (kafka_topic_blocking_transaction_seconds)
                unless on (job, kafka_cluster, topic)
                  (
                        last_over_time(epochwatch:KafkaTransactionBlocksConsumers:seen_2f643694{topic!=""}[11m])
                      and on (job, kafka_cluster)
                        epochwatch_collector_success{collector="transactions"} == 1
                    unless on (job, kafka_cluster, topic)
                      kafka_topic_oldest_open_transaction_seconds
                  )
              )
          for: 5m
          keep_firing_for: 1m
          labels:
            severity: critical
          annotations:
            description: A transaction on {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} has been open for {{ humanizeDuration $value }}, and a consumer group waits behind it.
            finding_url: http://localhost:9308/finding?alert=KafkaTransactionBlocksConsumers&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaTransactionBlocksConsumers&cluster={{ $labels.kafka_cluster | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaTransactionBlocksConsumers
            summary: An open transaction keeps consumers from reading.
        - record: epochwatch:KafkaConsumerGroupStalled:seen_873246a0
          expr: |2-
              max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_stalled_partitions > 0)
            or
                max by (job, kafka_cluster, consumergroup, topic) (
                      kafka_consumergroup_stalled_partitions == 0
                    and on (job, kafka_cluster, consumergroup)
                      kafka_consumergroup_standing_seconds{reason="never_seen"}
                  and on (job, kafka_cluster, consumergroup, topic)
                    kafka_consumergroup_lag_sum > 0
                )
              and on (job, kafka_cluster, consumergroup, topic)
                ALERTS{alertname="KafkaConsumerGroupStalled"}
        - alert: KafkaConsumerGroupStalled
          expr: |2-
                max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_stalled_partitions > 0)
              or
                  max by (job, kafka_cluster, consumergroup, topic) (
                        kafka_consumergroup_stalled_partitions == 0
                      and on (job, kafka_cluster, consumergroup)
                        kafka_consumergroup_standing_seconds{reason="never_seen"}
                    and on (job, kafka_cluster, consumergroup, topic)
                      kafka_consumergroup_lag_sum > 0
                  )
                and on (job, kafka_cluster, consumergroup, topic)
                  ALERTS{alertname="KafkaConsumerGroupStalled"}
            or
              (
                      max by (job, kafka_cluster, consumergroup, topic) (
                        last_over_time(epochwatch:KafkaConsumerGroupStalled:seen_873246a0[13m])
                      )
                    and on (job, kafka_cluster, consumergroup, topic)
                      ALERTS{alertname="KafkaConsumerGroupStalled"}
                  unless on (job, kafka_cluster, consumergroup, topic)
                    (kafka_consumergroup_stalled_partitions)
                unless on (job, kafka_cluster, consumergroup, topic)
                  (
                        last_over_time(epochwatch:KafkaConsumerGroupStalled:seen_873246a0{consumergroup!=""}[13m])
                      and on (job, kafka_cluster)
                        epochwatch_groups_complete == 1
                    unless on (job, kafka_cluster, consumergroup, topic)
                      (kafka_consumergroup_current_offset_sum or kafka_consumergroup_uncommitted_partitions)
                  )
              )
          for: 8m
          keep_firing_for: 1m
          labels:
            severity: critical
          annotations:
            description: Group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} makes no progress on {{ if $value }}{{ printf "%.0f" $value }} partition(s){{ else }}partitions{{ end }} of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} that have records to read.
            finding_url: http://localhost:9308/finding?alert=KafkaConsumerGroupStalled&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaConsumerGroupStalled&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaConsumerGroupStalled
            summary: A consumer group should be reading, and is not.
        - record: epochwatch:KafkaConsumerLagHigh:seen_ccd9103c
          expr: |2-
                max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_max_lag_seconds > 300)
              unless on (job, kafka_cluster, consumergroup, topic)
                kafka_consumergroup_lag_excused{reason="retired"}
            unless on (job, kafka_cluster, consumergroup, topic)
              kafka_consumergroup_lag_excused{reason="rhythm"}
        - alert: KafkaConsumerLagHigh
          expr: |2-
                  max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_max_lag_seconds > 300)
                unless on (job, kafka_cluster, consumergroup, topic)
                  kafka_consumergroup_lag_excused{reason="retired"}
              unless on (job, kafka_cluster, consumergroup, topic)
                kafka_consumergroup_lag_excused{reason="rhythm"}
            or
              (
                      max by (job, kafka_cluster, consumergroup, topic) (
                        last_over_time(epochwatch:KafkaConsumerLagHigh:seen_ccd9103c[13m])
                      )
                    and on (job, kafka_cluster, consumergroup, topic)
                      ALERTS{alertname="KafkaConsumerLagHigh"}
                  unless on (job, kafka_cluster, consumergroup, topic)
                    (kafka_consumergroup_max_lag_seconds)
                unless on (job, kafka_cluster, consumergroup, topic)
                  (
                        last_over_time(epochwatch:KafkaConsumerLagHigh:seen_ccd9103c{consumergroup!=""}[13m])
                      and on (job, kafka_cluster)
                        epochwatch_groups_complete == 1
                    unless on (job, kafka_cluster, consumergroup, topic)
                      (kafka_consumergroup_current_offset_sum or kafka_consumergroup_uncommitted_partitions)
                  )
              )
          for: 10m
          labels:
            severity: warning
          annotations:
            description: The oldest record of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} that group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} has not read is {{ humanizeDuration $value }} old.
            finding_url: http://localhost:9308/finding?alert=KafkaConsumerLagHigh&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaConsumerLagHigh&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaConsumerLagHigh
            summary: A consumer group is far behind.
        - record: epochwatch:KafkaConsumerNearRetention:seen_f585e581
          expr: |-
            min by (job, kafka_cluster, consumergroup, topic) (
              kafka_consumergroup_retention_margin_seconds < 3600
            )
        - alert: KafkaConsumerNearRetention
          expr: |2-
              min by (job, kafka_cluster, consumergroup, topic) (
                kafka_consumergroup_retention_margin_seconds < 3600
              )
            or
              (
                      max by (job, kafka_cluster, consumergroup, topic) (
                        last_over_time(epochwatch:KafkaConsumerNearRetention:seen_f585e581[13m])
                      )
                    and on (job, kafka_cluster, consumergroup, topic)
                      ALERTS{alertname="KafkaConsumerNearRetention"}
                  unless on (job, kafka_cluster, consumergroup, topic)
                    (
                      (
                          kafka_consumergroup_retention_margin_seconds
                        or
                          kafka_consumergroup_max_lag_seconds and kafka_consumergroup_stalled_partitions
                      )
                    )
                unless on (job, kafka_cluster, consumergroup, topic)
                  (
                        last_over_time(epochwatch:KafkaConsumerNearRetention:seen_f585e581{consumergroup!=""}[13m])
                      and on (job, kafka_cluster)
                        epochwatch_groups_complete == 1
                    unless on (job, kafka_cluster, consumergroup, topic)
                      (kafka_consumergroup_current_offset_sum or kafka_consumergroup_uncommitted_partitions)
                  )
              )
          for: 1m
          keep_firing_for: 5m
          labels:
            severity: warning
          annotations:
            description: Records of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} that group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} has not read may be deleted {{ if $value }}in {{ humanizeDuration $value }}{{ else }}at any moment{{ end }}.
            finding_url: http://localhost:9308/finding?alert=KafkaConsumerNearRetention&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaConsumerNearRetention&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaConsumerNearRetention
            summary: Retention is about to overtake a consumer group.
        - record: epochwatch:KafkaConsumerBehindRetention:seen_56c5f29e
          expr: |2-
              max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_unread_deleted_offsets > 0)
            unless on (job, kafka_cluster, consumergroup, topic)
              kafka_consumergroup_lag_excused{reason="retired"}
        - alert: KafkaConsumerBehindRetention
          expr: |2-
                max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_unread_deleted_offsets > 0)
              unless on (job, kafka_cluster, consumergroup, topic)
                kafka_consumergroup_lag_excused{reason="retired"}
            or
              (
                      max by (job, kafka_cluster, consumergroup, topic) (
                        last_over_time(epochwatch:KafkaConsumerBehindRetention:seen_56c5f29e[11m])
                      )
                    and on (job, kafka_cluster, consumergroup, topic)
                      ALERTS{alertname="KafkaConsumerBehindRetention"}
                  unless on (job, kafka_cluster, consumergroup, topic)
                    (kafka_consumergroup_unread_deleted_offsets)
                unless on (job, kafka_cluster, consumergroup, topic)
                  (
                        last_over_time(epochwatch:KafkaConsumerBehindRetention:seen_56c5f29e{consumergroup!=""}[11m])
                      and on (job, kafka_cluster)
                        epochwatch_groups_complete == 1
                    unless on (job, kafka_cluster, consumergroup, topic)
                      (kafka_consumergroup_current_offset_sum or kafka_consumergroup_uncommitted_partitions)
                  )
              )
          for: 1m
          keep_firing_for: 15m
          labels:
            severity: warning
          annotations:
            description: '{{ printf "%.0f" $value }} offset(s) of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} were deleted before group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} read them.'
            finding_url: http://localhost:9308/finding?alert=KafkaConsumerBehindRetention&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaConsumerBehindRetention&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaConsumerBehindRetention
            summary: Records were deleted before a consumer group read them.
        - record: epochwatch:KafkaCommitBeyondLogEnd:seen_21fbdb2a
          expr: |2-
                max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_offsets_beyond_end > 0)
              unless on (job, kafka_cluster, consumergroup, topic)
                kafka_consumergroup_lag_excused{reason="retired"}
            unless on (job, kafka_cluster, topic)
              (
                  kafka_topic_truncated_offsets or kafka_topic_suspected_truncated_offsets
                or
                  increase(kafka_topic_recreations_total[15m]) > 0
              )
        - alert: KafkaCommitBeyondLogEnd
          expr: |2-
                  max by (job, kafka_cluster, consumergroup, topic) (kafka_consumergroup_offsets_beyond_end > 0)
                unless on (job, kafka_cluster, consumergroup, topic)
                  kafka_consumergroup_lag_excused{reason="retired"}
              unless on (job, kafka_cluster, topic)
                (
                    kafka_topic_truncated_offsets or kafka_topic_suspected_truncated_offsets
                  or
                    increase(kafka_topic_recreations_total[15m]) > 0
                )
            or
              (
                      max by (job, kafka_cluster, consumergroup, topic) (
                        last_over_time(epochwatch:KafkaCommitBeyondLogEnd:seen_21fbdb2a[11m])
                      )
                    and on (job, kafka_cluster, consumergroup, topic)
                      ALERTS{alertname="KafkaCommitBeyondLogEnd"}
                  unless on (job, kafka_cluster, consumergroup, topic)
                    ((kafka_consumergroup_offsets_beyond_end or kafka_consumergroup_lag_sum))
                unless on (job, kafka_cluster, consumergroup, topic)
                  (
                        last_over_time(epochwatch:KafkaCommitBeyondLogEnd:seen_21fbdb2a{consumergroup!=""}[11m])
                      and on (job, kafka_cluster)
                        epochwatch_groups_complete == 1
                    unless on (job, kafka_cluster, consumergroup, topic)
                      (kafka_consumergroup_current_offset_sum or kafka_consumergroup_uncommitted_partitions)
                  )
              )
          for: 1m
          keep_firing_for: 15m
          labels:
            severity: warning
          annotations:
            description: The commits of group {{ $labels.consumergroup | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }} lie {{ printf "%.0f" $value }} offset(s) past the end of {{ $labels.topic | printf "%.200s" | reReplaceAll "[^\\pL\\pM\\pN\\pP\\pS ]" "?" }}, so it may skip records.
            finding_url: http://localhost:9308/finding?alert=KafkaCommitBeyondLogEnd&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            incident_url: http://localhost:9308/incidents?alert=KafkaCommitBeyondLogEnd&cluster={{ $labels.kafka_cluster | urlquery }}&group={{ $labels.consumergroup | printf "%.200s" | urlquery }}&topic={{ $labels.topic | printf "%.200s" | urlquery }}
            runbook_url: http://localhost:9308/runbooks/KafkaCommitBeyondLogEnd
            summary: A consumer group has committed offsets that do not exist yet.
