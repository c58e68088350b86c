//go:build full

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

const cacheSlotsSetting = "max.incremental.fetch.session.cache.slots"

func TestDiagnoseUnreachableCluster(t *testing.T) {
	addr := freeAddr(t)
	// The command would be killed long before an hour is up.
	args := []string{"diagnose", "--kafka.server=" + addr, "--duration=1h"}
	r := runCommand(t, "", append(args, "--json")...)
	f := parseDiagnosis(t, r.stdout, r.code).expect(t, 3, "critical", "KafkaUnreachable", "unreachable")
	expectPhrases(t, f.Summary+strings.Join(f.Evidence, " "), addr, "refused")

	r = runCommand(t, "", args...)
	expectPhrases(t, r.stdout, "Could not look")
	if r.code != 3 || strings.Contains(r.stdout+r.stderr, "\x1b") {
		t.Errorf("exit %d, or escapes without a terminal:\n%q\n%q", r.code, r.stdout, r.stderr)
	}
}

func TestDiagnoseHealthyCluster(t *testing.T) {
	c := ownCluster(t, lab.Options{})
	topic := newTopic(t, c)
	c.StartProducer(t.Context(), topic, 20)
	try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: "shop", Topic: topic, Protocol: lab.Classic}))(t)

	for _, flags := range [][]string{jmxFlags(c), nil} {
		d := runDiagnose(t, c, flags...)
		if d.code != 0 || slices.ContainsFunc(d.Findings, func(f diagnosed) bool { return f.Severity != "info" }) {
			t.Errorf("exit %d with %q:\n%s", d.code, flags, d.text)
		}
		var cacheUnseen, stallUnproven bool
		for _, gap := range d.NotSeen {
			cacheUnseen = cacheUnseen || strings.Contains(gap.Fix, "--broker.metrics") && strings.Contains(strings.ToLower(gap.What), "session")
			stallUnproven = stallUnproven || strings.Contains(gap.Why, "a stall is proven")
		}
		if cacheUnseen != (flags == nil) || !stallUnproven {
			t.Errorf("not_seen is wrong with %q:\n%s", flags, d.text)
		}
	}

	t.Run("a source that was given and fails", func(t *testing.T) {
		runDiagnose(t, c, "--duration=1s", "--broker.metrics=jmx://"+freeAddr(t)).expect(t, 1, "warning", "KafkaMonitoringIncomplete", "source_failing")
	})
}

func TestDiagnoseFetchSessionVerdicts(t *testing.T) {
	const slots, spike = 32, "KafkaFetchSessionErrorSpike"
	c := ownCluster(t, lab.Options{Properties: map[string]string{cacheSlotsSetting: fmt.Sprint(slots)}})
	broker, topic := c.Node(1), newTopic(t, c)

	t.Run("a client that keeps a dead session", func(t *testing.T) {
		defer lab.Repeat(t.Context(), 10, func(ctx context.Context) error { return broker.SessionNotFound(ctx, 1) }).Stop()     //nolint:errcheck // the verdict shows that it ran
		defer lab.Repeat(t.Context(), 10, func(ctx context.Context) error { return broker.InvalidSessionEpoch(ctx, 1) }).Stop() //nolint:errcheck // likewise
		d := runDiagnose(t, c, jmxFlags(c)...)
		d.expect(t, 2, "critical", spike, "client_bug")
		expectPhrases(t, d.text, "a second with FETCH_SESSION_ID_NOT_FOUND", "a second with INVALID_FETCH_SESSION_EPOCH")
	})

	t.Run("harmless once it has stopped", func(t *testing.T) {
		// The broker is young; a short window ends the time for which errors are put down to its start.
		file := tempFile(t, "epochwatch.yml", "alerting: {rules: {KafkaFetchSessionErrorBurst: {window: 2s}}}")
		d := runDiagnose(t, c, append(jmxFlags(c), "--duration=1s", "--config.file="+file)...)
		expectPhrases(t, d.expect(t, 0, "info", "FetchSessionErrors", "harmless").Summary, "before, but not in")
	})

	t.Run("a cache that is too small", func(t *testing.T) {
		const groups, members = 4, 12
		must(t, c.CreateTopic(t.Context(), "orders", members, 1))
		host := &clientHost{ip: "127.0.0.1"}
		for _, group := range [groups]string{"billing", "fraud", "search", "shipping"} {
			for range members {
				host.consume(t, c, group, "orders")
			}
		}
		d := watch(t, c)
		d.waitValue(groups*members, "kafka_consumergroup_members")
		d.waitValue(groups, "kafka_consumergroup_state", "state", "Stable")
		d.waitValue(groups*members, "kafka_fetch_session_demand", "broker", "1")
		sessions := try(broker.FillSessionCache(t.Context(), "orders"))(t)
		needed := fmt.Sprintf("%s=%d ", cacheSlotsSetting, groups*members*3/2)

		probed := runDiagnose(t, c, "--collector.session-probe")
		expectPhrases(t, probed.expect(t, 1, "warning", "KafkaFetchSessionsRefused", "cache_too_small", "billing").Action, needed)

		defer lab.Repeat(t.Context(), 4, func(ctx context.Context) error { return sessions.Thrash(ctx, 2) }).Stop() //nolint:errcheck // the verdict shows that it ran
		r := runCommand(t, "", diagnoseArgs(c, append(jmxFlags(c), "--duration=6s")...)...)
		t.Log("\n" + r.stdout)
		expectPhrases(t, r.stdout, "CRITICAL "+spike, "The cache is too small", "Known demand is 48 sessions", needed)
	})

	t.Run("a restart", func(t *testing.T) {
		must(t, broker.Restart(t.Context()))
		sessions := try(broker.OpenSessions(t.Context(), topic, 5))(t)
		must(t, broker.Restart(t.Context()))
		if lost := try(sessions.Use(t.Context()))(t); lost != 5 {
			t.Fatalf("the restart lost %d sessions, want 5", lost)
		}
		eventually(t, "the verdict", func() error { // the coordinator may still be loading
			d := runDiagnose(t, c, append(jmxFlags(c), "--duration=1s")...)
			f, err := d.find("FetchSessionErrors", "broker_restart")
			if err != nil || d.code != 0 || !strings.Contains(strings.Join(f.Evidence, " "), " 5 FETCH_SESSION_ID_NOT_FOUND") {
				return fmt.Errorf("exit %d:\n%s", d.code, d.text)
			}
			return nil
		})
	})
}

func TestDiagnoseSessionLeak(t *testing.T) {
	c := ownCluster(t, lab.Options{Properties: map[string]string{cacheSlotsSetting: "32"}})
	broker, topic := c.Node(1), newTopic(t, c)
	try(broker.FillSessionCache(t.Context(), topic))(t)
	runDiagnose(t, c, append(jmxFlags(c), "--duration=1s")...).expect(t, 0, "info", "FetchSessionCacheFull", "harmless")

	// Abandoned sessions become evictable only after two minutes, so the lab hurries that along.
	leak := lab.Repeat(t.Context(), 2, func(ctx context.Context) error {
		if err := broker.EvictSessions(ctx, 1); err != nil {
			return err
		}
		_, err := broker.FillSessionCache(ctx, topic)
		return err
	})
	runDiagnose(t, c, jmxFlags(c)...).expect(t, 1, "warning", "KafkaFetchSessionCacheThrashing", "session_leak")
	// A filter may hide the readers, and then a leak cannot be told from demand.
	runDiagnose(t, c, append(jmxFlags(c), "--group.filter=^shop")...).expect(t, 1, "warning", "KafkaFetchSessionCacheThrashing", "leak_or_small_cache")
	must(t, leak.Stop())
}

func TestDiagnoseStallVerdicts(t *testing.T) {
	c, ctx := singleNode(t), t.Context()
	prefix := uniqueName("stalls")
	stuck, held, stopped := prefix+"-stuck", prefix+"-held", prefix+"-stopped \x1b[2J<b>'\n"
	busy, transactional := newTopic(t, c), newTopic(t, c)

	must(t, c.Produce(ctx, busy, 0, 10))
	must(t, c.Commit(ctx, stopped, busy, 0, 5, -1))
	must(t, c.Produce(ctx, transactional, 0, 10))
	transaction := try(c.OpenTransaction(ctx, transactional, 0, 20))(t)
	try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{
		Group: held, Topic: transactional, Protocol: lab.Classic, Properties: map[string]string{"isolation.level": "read_committed"},
	}))(t)
	consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: stuck, Topic: busy, Protocol: lab.Classic}))(t)
	filters := []string{"--group.filter=^" + prefix, "--topic.filter=^(" + busy + "|" + transactional + ")$"}
	d := watch(t, c, filters...)
	d.waitValue(10, "kafka_consumergroup_current_offset_sum", "consumergroup", stuck)
	d.waitValue(10, "kafka_consumergroup_current_offset_sum", "consumergroup", held)
	must(t, consumer.Stall(0))
	c.StartProducer(ctx, busy, 50)
	d.waitAtLeast(50, "kafka_consumergroup_lag_sum", "consumergroup", stuck)

	args := append([]string{"--group.stall-after=2s", "--duration=4s"}, filters...)
	report := runDiagnose(t, c, args...)
	expectPhrases(t, report.expect(t, 2, "critical", "KafkaConsumerGroupStalled", "stuck_client", stuck).Action, "restart the client", consumer.ClientID)
	report.expect(t, 2, "info", "CommitsStandingStill", "open_transaction", held)
	report.expect(t, 2, "info", "CommitsStandingStill", "no_members", stopped)

	text := runCommand(t, "", diagnoseArgs(c, args...)...).stdout
	expectPhrases(t, text, `--group $'`+prefix+`-stopped \033[2J<b>\047\012'`)
	if strings.Contains(text, "\x1b") {
		t.Errorf("a group id reached the terminal as an escape:\n%q", text)
	}
	must(t, transaction.Abort(ctx))
}
