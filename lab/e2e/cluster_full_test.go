//go:build full

package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/epochwatch/epochwatch/lab"
)

func TestABrokerIsDownWhileAReplicaListNamesIt(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	newTopic(t, c, []int32{1, 2})
	onThree := newTopic(t, c, []int32{1, 3})
	must(t, c.Node(3).Stop(ctx))

	d := watch(t, c)
	d.waitValue(2, "kafka_brokers").expect(0, "kafka_broker_up", "broker", "3")
	awaitVerdict(t, d, "KafkaBrokerDown", "broker_down")
	must(t, c.Node(3).Start(ctx))
	d.waitValue(1, "kafka_broker_up", "broker", "3")

	must(t, c.DeleteTopic(ctx, onThree))
	must(t, c.Node(3).Stop(ctx))
	d.waitAbsent("kafka_broker_up", "broker", "3").expect(2, "kafka_broker_up")
	d.waitAbsent("epochwatch_alerts", "alertname", "KafkaBrokerDown")
}

// The second cluster is a fake, as a small machine has room for only one real one.
func TestTwoUnnamedClustersInOneJobGetATicket(t *testing.T) {
	const alert = "EpochwatchClustersUnnamed"
	other := try(kfake.NewCluster(kfake.NumBrokers(1)))(t)
	t.Cleanup(other.Close)
	p := startPager(t, alert+": {for: 2s}")
	startPrometheus(t, lab.PrometheusOptions{
		Targets:   []string{watch(t, singleNode(t)).addr, startDaemon(t, "--kafka.server="+other.ListenAddrs()[0]).addr},
		RuleFiles: []string{p.generate(t, "rules", "rules.yml")}, Alertmanagers: []string{p.alertmanager.Addr},
	})
	expectDescription(t, p.await(t, alert, "firing"), "holds 2 Kafka cluster ids without a name")
}
