package ruleset

import "time"

func clusterRules() []Definition {
	// One replica that sees a thing working is proof enough, hence max before == 0.
	const unreachable = `max by ($cluster) (kafka_up) == 0`
	return []Definition{{
		Name: "KafkaUnreachable", Severity: critical,
		For:         2 * time.Minute,
		Expr:        unreachable,
		Summary:     "No broker of the cluster answers.",
		Description: `No broker answers epochwatch. Either the cluster is down, or it runs unwatched.`,
	}, {
		Name: "KafkaPartitionsOffline", Severity: critical,
		Unit:        "partitions of one topic without a leader",
		For:         2 * time.Minute,
		Expr:        `max by ($cluster, topic) (kafka_topic_offline_partitions > $threshold)`,
		Summary:     "Partitions have no leader.",
		Description: `{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic }} can be neither read nor written.`,
	}, epochwatchDown(), {
		Name: "KafkaBrokerDown", Severity: warning,
		For:         5 * time.Minute,
		Expr:        `max by ($cluster, broker) (kafka_broker_up) == 0 unless on ($cluster) ` + unreachable,
		Summary:     "A broker does not answer.",
		Description: `Broker {{ $labels.broker }} does not answer, while others do.`,
	}, {
		Name: "KafkaUnderReplicated", Severity: warning,
		Unit:        "partitions of one topic with a replica out of sync",
		For:         15 * time.Minute,
		Expr:        `max by ($cluster, topic) (kafka_topic_under_replicated_partitions > $threshold)`,
		Summary:     "Replicas stay out of sync.",
		Description: `{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic }} have a replica out of sync.`,
	}, {
		Name: "KafkaMonitoringIncomplete", Severity: warning,
		For: 10 * time.Minute,
		// A source that was never given has no series, so it cannot fire.
		Expr: `(
				max by ($cluster, collector) (epochwatch_collector_success) == 0
				or (max by ($cluster, broker) (kafka_broker_metrics_up) == 0
					unless on ($cluster, broker) max by ($cluster, broker) (kafka_broker_up) == 0)
				or max by ($cluster, target) (kafka_client_metrics_up) == 0
				or min by ($cluster, limit) (epochwatch_limit_dropped) > 0
			) unless on ($cluster) ` + unreachable,
		Summary: "A source that epochwatch was given cannot be read.",
		Description: `{{ if $labels.collector }}The {{ $labels.collector }} collector cannot read everything` +
			`{{ else if $labels.broker }}The MBeans of node {{ $labels.broker }} cannot be read` +
			`{{ else if $labels.target }}The MBeans of the consumer at {{ $labels.target }} cannot be read` +
			`{{ else }}The {{ $labels.limit }} limit left out {{ printf "%.0f" $value }} item(s){{ end }}, ` +
			`so some alerts cannot fire.`,
	}, {
		Name: "EpochwatchWatchdog", Severity: info,
		Expr:        `group by ($cluster) (kafka_up) or on () vector(1)`,
		Summary:     "Alerting works. This alert always fires.",
		Description: `Send this to a dead man's switch, which pages when it stops arriving.`,
	}}
}

func epochwatchDown() Definition {
	const (
		// This branch needs no job name, and notices one dead exporter among those of several clusters.
		vanished = `(0 * group by ($cluster) (last_over_time(kafka_up[$window])) unless on ($cluster) kafka_up)`
		stuck    = `min by ($cluster) (time() - epochwatch_last_poll_timestamp_seconds) > $threshold`
		// This one covers an exporter that never started, or has been dead for longer than the window.
		unscraped = `(max by ($cluster) (up{job=$job}) == 0 unless on (job) last_over_time(kafka_up[$window]))`
		// A live exporter in the same job hides that, unless the targets themselves name their clusters.
		named = `(max by ($cluster) (up{job=$job, kafka_cluster!=""}) == 0 unless on ($cluster) kafka_up)`
	)
	return Definition{
		Name: "EpochwatchDown", Severity: critical, PrometheusOnly: true,
		Threshold: 600, Unit: "seconds since the last finished poll, if epochwatch can be scraped at all",
		Window: time.Hour, For: 5 * time.Minute,
		Expr:    vanished + ` or ` + stuck + ` or ` + unscraped + ` or ` + named,
		Summary: "No epochwatch is watching the cluster.",
		Description: `{{ if $value }}The last poll finished {{ humanizeDuration $value }} ago` +
			`{{ else }}No epochwatch of job {{ $labels.job }} reports on this cluster{{ end }}, so no Kafka alert can fire.`,
	}
}
