// Package health holds the alerts on whether Kafka answers, and on whether epochwatch can see and page.
package health

import (
	"embed"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
)

//go:embed *.md
var runbooks embed.FS

// One replica that sees a thing working is proof enough, hence max before == 0.
const unreachable = `max by ($cluster) (kafka_up) == 0`

// Subject returns the rules.
func Subject() rule.Subject {
	return rule.Subject{Runbooks: runbooks, Rules: []rule.Definition{
		kafkaUnreachable(), brokerDown(), deliveryFailing(), monitoringIncomplete(), epochwatchDown(), clustersUnnamed(), watchdog(), alertmanagerNote(),
	}}
}

func kafkaUnreachable() rule.Definition {
	return rule.Definition{
		Name: "KafkaUnreachable", Severity: api.Critical,
		For: 2 * time.Minute, Flaps: true,
		Expr:        unreachable,
		Witnesses:   []rule.Witness{rule.Read("kafka_up")},
		Summary:     "No broker of the cluster answers.",
		Description: `No broker answers epochwatch. Either the cluster is down, or it runs unwatched.`,
		Mutes: []rule.Inhibition{{
			Why: "An unreachable cluster pages once. Lost records are still news.", Symptoms: rule.AnyKafkaAlert, Only: `alertname!~"KafkaUnreachable|KafkaLogTruncated"`,
		}},
		Explain: explainUnreachable,
	}
}

func brokerDown() rule.Definition {
	return rule.Definition{
		Name: "KafkaBrokerDown", Severity: api.Warning,
		For: 5 * time.Minute, Flaps: true,
		By:          []string{rule.Broker},
		Expr:        `max by ($cluster, broker) (kafka_broker_up) == 0 unless on ($cluster) ` + unreachable,
		Witnesses:   []rule.Witness{rule.Reachable()},
		Summary:     "A broker does not answer.",
		Description: `Broker {{ $labels.broker }} does not answer, while others do.`,
		Mutes: []rule.Inhibition{{
			Why:    "Whatever else is wrong with a dead broker is a symptom. The canary fails only while clients are still sent there, which is an outage.",
			Ticket: true, Symptoms: rule.AnyKafkaAlert, Only: `alertname!~"KafkaBrokerDown|KafkaCanaryFailing"`, Same: "broker",
		}, {
			Why:    "So is its effect on the others. Offline partitions still page, as a dead broker alone is a ticket.",
			Ticket: true, Symptoms: "KafkaUnderReplicated|KafkaLeaderEpochChurn|KafkaHeartbeatRateDropped",
		}, {
			Why: "Collectors miss the dead broker's share.", Ticket: true, Symptoms: "KafkaMonitoringIncomplete", Only: `collector!~"|storage"`,
		}},
		Explain: explainBrokerDown,
	}
}

func monitoringIncomplete() rule.Definition {
	return rule.Definition{
		Name: "KafkaMonitoringIncomplete", Severity: api.Warning,
		For: 10 * time.Minute,
		By:  []string{"collector", rule.Broker, "target", "limit"},
		// A source that was never given has no series, so it cannot fire.
		Expr: `(
				max by ($cluster, collector) (epochwatch_collector_success) == 0
				or (max by ($cluster, broker) (kafka_broker_metrics_up) == 0
					unless on ($cluster, broker) max by ($cluster, broker) (kafka_broker_up) == 0)
				or max by ($cluster, target) (kafka_client_metrics_up) == 0
				or min by ($cluster, limit) (epochwatch_limit_dropped) > 0
			) unless on ($cluster) ` + unreachable,
		Summary: "A source that epochwatch was given cannot be read.",
		Description: `{{ if eq $labels.collector "storage" }}The store under --storage.path fails, so a restart loses alerts and incidents.{{ else }}` +
			`{{ if $labels.collector }}The {{ $labels.collector }} collector cannot read everything` +
			`{{ else if $labels.broker }}The MBeans of node {{ $labels.broker }} cannot be read` +
			`{{ else if $labels.target }}The MBeans of the consumer at {{ $labels.target }} cannot be read` +
			`{{ else }}The {{ $labels.limit }} limit left out {{ printf "%.0f" $value }} item(s){{ end }}, ` +
			`so some alerts cannot fire.{{ end }}`,
		Witnesses: []rule.Witness{rule.Reachable()},
		// The collector's finding lists its nodes and targets.
		Across: []string{rule.Broker, "target"}, Explain: explainIncomplete,
	}
}

// deliveryFailing is never sent: it would arrive only once it had ended.
func deliveryFailing() rule.Definition {
	return rule.Definition{
		Name: "EpochwatchDeliveryFailing", Severity: api.Critical, Scope: rule.Unsent,
		Expr:        `max by ($cluster) (epochwatch_alertmanager_up) == 0`,
		Summary:     "No Alertmanager takes epochwatch's alerts. Shown by the daemon, and never sent.",
		Description: `Every Alertmanager refuses epochwatch's alerts or cannot be reached, so nobody is paged.`,
		Explain:     explainDelivery("No Alertmanager takes the alerts", "Nobody is paged or gets a ticket, whatever else this page shows."),
	}
}

func alertmanagerNote() rule.Definition {
	return rule.Definition{
		Name: "AlertmanagerFailing", Scope: rule.Note,
		Expr:    `count by ($cluster) (epochwatch_alertmanager_up == 0) and on ($cluster) epochwatch_alertmanager_up == 1`,
		Explain: explainDelivery("Not every Alertmanager takes the alerts", "Another one does, which is enough if they form one cluster."),
	}
}

func clustersUnnamed() rule.Definition {
	return rule.Definition{
		Name: "EpochwatchClustersUnnamed", Severity: api.Warning, Scope: rule.PrometheusOnly,
		For:     5 * time.Minute,
		Expr:    `count by ($cluster) (group by ($cluster, cluster_id) (kafka_cluster_info)) > 1`,
		Summary: "Several Kafka clusters pass for one, so one can hide another's outage.",
		Description: `Job {{ $labels.job }} holds {{ printf "%.0f" $value }} Kafka cluster ids ` +
			`{{ if $labels.kafka_cluster }}under the name {{ $labels.kafka_cluster }}{{ else }}without a name{{ end }}. ` +
			`Give each cluster its own, with --kafka.cluster or name: in the config file.`,
	}
}

// Watchdog names the alert that always fires.
const Watchdog = "EpochwatchWatchdog"

func watchdog() rule.Definition {
	return rule.Definition{
		Name: Watchdog, Severity: api.None,
		Expr:        `group by ($cluster) (kafka_up) or on () vector(1)`,
		Summary:     "Alerting works. This alert always fires.",
		Description: `Send this to a dead man's switch, which pages when it stops arriving.`,
	}
}

func epochwatchDown() rule.Definition {
	const (
		// A cluster that has just been given a name is not gone: its job has a new name, and no Kafka cluster id is missing.
		renamed = `(last_over_time(kafka_up{kafka_cluster=""}[$window])
			and on (job) (kafka_up unless on ($cluster) kafka_up offset $window)
			unless on ($cluster) (last_over_time(kafka_cluster_info[$window]) unless on (job, cluster_id) kafka_cluster_info))`
		// This branch needs no job name, and notices one dead exporter among those of several clusters.
		vanished = `(0 * group by ($cluster) (last_over_time(kafka_up[$window])) unless on ($cluster) kafka_up unless on ($cluster) ` + renamed + `)`
		stuck    = `min by ($cluster) (time() - epochwatch_last_poll_timestamp_seconds) > $threshold`
		// This one covers an exporter that never started, or has been dead for longer than the window.
		unscraped = `(max by ($cluster) (up{job=$job}) == 0 unless on (job) last_over_time(kafka_up[$window]))`
		// A live exporter in the same job hides that, unless the targets themselves name their clusters.
		named = `(max by ($cluster) (up{job=$job, kafka_cluster!=""}) == 0 unless on ($cluster) kafka_up)`
	)
	return rule.Definition{
		Name: "EpochwatchDown", Severity: api.Critical, Scope: rule.PrometheusOnly,
		Threshold: 600, Unit: "seconds since the last finished poll, if epochwatch can be scraped at all",
		Window: time.Hour, For: 5 * time.Minute,
		Expr:    vanished + ` or ` + stuck + ` or ` + unscraped + ` or ` + named,
		Summary: "No epochwatch is watching the cluster.",
		Description: `{{ if $value }}The last poll finished {{ humanizeDuration $value }} ago` +
			`{{ else }}No epochwatch of job {{ $labels.job }} reports on this cluster{{ end }}, so no Kafka alert can fire.`,
	}
}
