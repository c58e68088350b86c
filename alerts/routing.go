package alerts

import (
	"bytes"
	_ "embed"
	"strings"
	"text/template"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/internal/config"
)

//go:embed alertmanager.yml.tmpl
var alertmanagerTemplate string

// inhibition mutes the symptoms of a cause in the same cluster.
type inhibition struct {
	Why, Cause string
	// Ticket marks a cause that mutes whatever its severity. Any other must page, lest a ticket mute a page.
	Ticket   bool
	Symptoms string // a regular expression of alert names
	Only     string // a further matcher on the symptoms
	Same     string // further labels that cause and symptom must share
}

func inhibitions() []inhibition {
	return []inhibition{{
		Why:   "An unreachable cluster pages once. Lost records are still news.",
		Cause: "KafkaUnreachable", Symptoms: "Kafka.+", Only: `alertname!~"KafkaUnreachable|KafkaLogTruncated"`,
	}, {
		Why:   "Whatever else is wrong with a dead broker is a symptom.",
		Cause: "KafkaBrokerDown", Ticket: true, Symptoms: "Kafka.+", Only: `alertname!="KafkaBrokerDown"`, Same: "broker",
	}, {
		Why:   "So is its effect on the others. Offline partitions still page, as a dead broker alone is a ticket.",
		Cause: "KafkaBrokerDown", Ticket: true, Symptoms: "KafkaUnderReplicated|KafkaLeaderEpochChurn|KafkaHeartbeatRateDropped",
	}, {
		Why:   "Collectors miss the dead broker's share.",
		Cause: "KafkaBrokerDown", Ticket: true, Symptoms: "KafkaMonitoringIncomplete", Only: `collector!=""`,
	}, {
		Why:   "Nobody can read or replicate a partition that has no leader.",
		Cause: "KafkaPartitionsOffline", Symptoms: "KafkaConsumerGroupStalled|KafkaConsumerLagHigh|KafkaUnderReplicated", Same: "topic",
	}, {
		Why:   "Without a controller, brokers cannot agree on epochs.",
		Cause: "KafkaControllerMissing", Symptoms: "KafkaLeaderEpochMismatch|KafkaControllerEpochMismatch|KafkaEpochErrorsSustained",
	}, {
		Why:   "A page replaces the tickets that say the same.",
		Cause: "KafkaFetchSessionErrorSpike", Symptoms: "KafkaFetchSessionErrorBurst", Same: "broker, error",
	}, {
		Why:   "A stalled group lags.",
		Cause: "KafkaConsumerGroupStalled", Symptoms: "KafkaConsumerLagHigh", Same: "consumergroup, topic",
	}, {
		Why:   "A group in a rebalance storm stalls and lags.",
		Cause: "KafkaRebalanceStorm", Symptoms: "KafkaConsumerGroupStalled|KafkaConsumerLagHigh", Same: "consumergroup",
	}}
}

// AlertmanagerFiles returns alertmanager.yml, with routes by severity, grouping and inhibition.
func AlertmanagerFiles(cfg config.Alerting) (map[string][]byte, error) {
	if _, err := Rules(cfg); err != nil {
		return nil, err
	}
	page, err := template.New("alertmanager.yml").Parse(alertmanagerTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		config.Routing
		GroupWait, GroupInterval model.Duration
		Cluster                  string
		Inhibitions              []inhibition
	}{
		Routing:   cfg.Routing,
		GroupWait: model.Duration(cfg.Routing.GroupWait), GroupInterval: model.Duration(cfg.Routing.GroupInterval),
		Cluster: strings.Join(clusterLabelNames(cfg), ", "), Inhibitions: inhibitions(),
	})
	return map[string][]byte{"alertmanager.yml": out.Bytes()}, err
}
