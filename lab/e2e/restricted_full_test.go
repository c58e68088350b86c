//go:build full

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/epochwatch/epochwatch/lab"
)

func TestARestrictedUser(t *testing.T) {
	c := startSecuredCluster(t)
	ctx := t.Context()

	t.Run("the Helm chart's flags, with only a CA in its secret", func(t *testing.T) {
		dir := t.TempDir()
		d := startDaemon(t, append(c.overTLS("TLS"),
			"--tls.cert-file="+filepath.Join(dir, "cert-file"), "--tls.key-file="+filepath.Join(dir, "key-file"), "--use.consumelag.zookeeper")...)
		waitReadersLag(d)
		d.waitLog("WARN", "no client certificate is sent")
		_, report := d.get("/api/v1/findings")
		expectPhrases(t, report, "offsets stored in ZooKeeper")
	})

	t.Run("a KIP-848 group with one topic that it may not describe", func(t *testing.T) {
		const group = "mixed"
		c.allow(t, "limited", kadm.NewACLs().Topics("orders").Groups("*"), kadm.OpDescribe)
		must(t, c.CreateTopic(ctx, "secret", 1, 1))
		must(t, c.Commit(ctx, group, "orders", 0, 4, -1))
		try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: "secret", Protocol: lab.Consumer}))(t)
		d := startDaemon(t, append(c.overTLS("LOGIN"), saslFlags("plain", "limited", rightPassword)...)...)
		d.waitLog("the members of some groups", "grant Describe on topics")
		d.waitPolls(1)
		m := d.waitValue(6, "kafka_consumergroup_lag_sum", "consumergroup", group, "topic", "orders")
		m.expectAbsent("kafka_consumergroup_members", "consumergroup", group)
		m.expect(1, "epochwatch_collector_success", "collector", "groups")
		c.allow(t, "limited", kadm.NewACLs().Topics("secret"), kadm.OpDescribe)
		d.waitValue(1, "kafka_consumergroup_members", "consumergroup", group).expect(0, "kafka_consumergroup_member_departures_total", "consumergroup", group)
	})

	t.Run("a quota", func(t *testing.T) {
		d := startDaemon(t, append(append(c.server("BRIEF"), saslFlags("scram-sha512", "watcher", rightPassword)...), "--poll.timeout=1s")...)
		waitReadersLag(d)
		quota := func(change string) {
			try(c.Tool(ctx, "configs", strings.Fields("--alter --entity-type clients --entity-name epochwatch "+change)...))(t)
		}
		quota("--add-config request_percentage=0.001")
		d.waitLog("the broker throttles epochwatch", "raise the quota")
		for range 5 {
			m := d.waitPolls(1)
			m.expect(1, "kafka_up")
			m.expect(1, "kafka_broker_up")
		}
		quota("--delete-config request_percentage")
		waitReadersLag(d)
	})
}
