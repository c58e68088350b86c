//go:build full

package e2e

import (
	"fmt"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// pageBothWays starts a daemon and a Prometheus that send to one Alertmanager, which must take their alerts for the same.
func pageBothWays(t *testing.T, c *lab.Cluster, p *pager, flags ...string) *daemon {
	d := watch(t, c, p.flags(flags...)...)
	startPrometheus(t, lab.PrometheusOptions{
		Targets: []string{d.addr}, RuleFiles: []string{p.generate(t, "rules", "rules.yml")}, Alertmanagers: []string{p.alertmanager.Addr},
	})
	return d
}

func (s lagScene) startJava(o lab.JavaConsumerOptions) *lab.JavaConsumer {
	o.Group, o.Topic = s.group, s.topic
	consumer := try(s.c.StartJavaConsumer(s.t.Context(), o))(s.t)
	s.d.waitAtLeast(1, "kafka_consumergroup_current_offset_sum", "consumergroup", s.group)
	return consumer
}

func TestAHungHandlerAndAKilledProcessEachPageOnce(t *testing.T) {
	const stalled = "KafkaConsumerGroupStalled"
	c := ownCluster(t, lab.Options{})
	// The handlers leave their groups while the alert is pending, as at the defaults.
	p := startPager(t, stalled+": {for: 25s, keep_firing_for: 0s}")
	pagesOnce := func(o lab.JavaConsumerOptions, fail func(*lab.JavaConsumer), cause string) func(lagScene) {
		return func(s lagScene) {
			s.c.StartProducer(s.t.Context(), s.topic, 40)
			consumer := s.startJava(o)
			fail(consumer)
			s.waitStatus("stopped").expect(2, "kafka_consumergroup_stalled_partitions", "consumergroup", s.group)
			if len(p.heard(stalled, "firing", "consumergroup", s.group)) > 0 {
				s.t.Fatal("it paged before the member had gone")
			}
			p.await(s.t, stalled, "firing", "consumergroup", s.group)
			s.t.Log(awaitVerdict(s.t, s.d, stalled, cause, s.group).Verdict)
			if row := toolRows(s.t, s.c, "consumer-groups", s.group)[0]; row["CONSUMER-ID"] != "-" || row["LAG"] == "0" {
				s.t.Errorf("Kafka's own tool shows %v", row)
			}
			if o.Protocol == lab.Consumer { // it gives no reason for leaving
				awaitVerdict(s.t, s.d, "MemberDepartures", "slow_processing", s.group)
			}
			s.startJava(lab.JavaConsumerOptions{Protocol: o.Protocol})
			p.await(s.t, stalled, "resolved", "consumergroup", s.group)
			if pages := p.episodes(stalled, "consumergroup", s.group); pages != 1 {
				s.t.Errorf("it paged %d times:\n%s", pages, p.summary())
			}
		}
	}
	hang := func(consumer *lab.JavaConsumer) { must(t, consumer.StopPolling()) }
	patient := map[string]string{"max.poll.interval.ms": "20000"}
	playLagScenes(t, c, pageBothWays(t, c, p, append(logFlags(c), "--group.stall-after=8s", "--group.filter=^group-")...), map[string]func(lagScene){
		"hung, classic":  pagesOnce(lab.JavaConsumerOptions{Properties: patient}, hang, "stuck_client"),
		"hung, consumer": pagesOnce(lab.JavaConsumerOptions{Properties: patient, Protocol: lab.Consumer}, hang, "stuck_client"),
	})

	// This daemon finds the group running, and so takes it for a service.
	t.Run("killed", func(t *testing.T) {
		s := lagScene{t, c, nil, uniqueName("killed"), newTopic(t, c, []int32{1}, []int32{1})}
		c.StartProducer(t.Context(), s.topic, 40)
		consumer := try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: s.group, Topic: s.topic}))(t)
		s.d = pageBothWays(t, c, p, "--group.stall-after=15s", "--kafka.cluster=later")
		s.waitStatus("ok")
		s.d.waitPolls(2)
		consumer.Kill()
		p.await(t, stalled, "firing", "consumergroup", s.group, "kafka_cluster", "later")
		expectPhrases(t, awaitVerdict(t, s.d, stalled, "no_members", s.group).Action, "To retire the group")
		try(c.Tool(t.Context(), "consumer-groups", "--delete", "--group", s.group))(t)
		p.await(t, stalled, "resolved", "consumergroup", s.group)
		if pages := p.episodes(stalled, "consumergroup", s.group); pages != 1 {
			t.Errorf("it paged %d times:\n%s", pages, p.summary())
		}
	})
}

// episodes counts how often an alert began. Alertmanager repeats a firing alert whenever another in its notification changes.
func (p *pager) episodes(alertname string, labels ...string) (count int) {
	last := map[string]string{}
	for _, n := range p.webhook.Received() {
		key := fmt.Sprint(n.Labels)
		if n.Labels["alertname"] != alertname || n.Labels[labels[0]] != labels[1] {
			continue
		}
		if n.Status == "firing" && last[key] != "firing" {
			count++
		}
		last[key] = n.Status
	}
	return count
}

func TestThreeTeamsGetThreeOutcomesFromOneLag(t *testing.T) {
	const lagHigh = "KafkaConsumerLagHigh"
	c := singleNode(t)
	p := startTeamsPager(t, []string{
		`{name: payments, groups: "^pay-", routing: {page_webhook: WEBHOOK/payments/page}, rules: {` + lagHigh + `: {threshold: 3s, severity: critical}}}`,
		`{name: analytics, groups: reports, rules: {` + lagHigh + `: {threshold: 6h}}}`,
	}, lagHigh+": {threshold: 10, for: 2s}")
	topic := newTopic(t, c)
	d := pageBothWays(t, c, p, "--topic.filter="+topic)
	groups := []string{uniqueName("pay-reports"), uniqueName("reports"), uniqueName("other")}
	for _, group := range groups {
		consumer := try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: group, Topic: topic, Properties: fewRecords()}))(t)
		must(t, consumer.Pace(10))
	}
	c.StartProducer(t.Context(), topic, 40)

	if n := p.await(t, lagHigh, "firing", "consumergroup", groups[0], "team", "payments", "severity", "critical"); n.Path != "/payments/page" {
		t.Errorf("the team's page went to %s", n.Path)
	}
	p.await(t, lagHigh, "firing", "consumergroup", groups[2], "team", "", "severity", "warning")
	d.waitAtLeast(20, "kafka_consumergroup_max_lag_seconds", "consumergroup", groups[1])
	for i, want := range []int{1, 0, 1} {
		if got := p.episodes(lagHigh, "consumergroup", groups[i]); got != want {
			t.Errorf("%s got %d alerts, want %d:\n%s", groups[i], got, want, p.summary())
		}
	}
}
