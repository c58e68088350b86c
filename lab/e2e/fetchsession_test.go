package e2e

import (
	"strconv"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

const (
	sessionErrorsMetric = "kafka_fetch_session_errors_total"
	error70, error71    = "FETCH_SESSION_ID_NOT_FOUND", "INVALID_FETCH_SESSION_EPOCH"
)

func TestFetchSessionsMatchWhatWasDone(t *testing.T) {
	const slots = 64
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Properties: map[string]string{
		"max.incremental.fetch.session.cache.slots": strconv.Itoa(slots),
	}})
	ctx := t.Context()
	d := watch(t, c, jmxFlags(c)...)
	// Nothing is replicated, so no follower holds a session.
	topic := newTopic(t, c, []int32{2}, []int32{2}, []int32{2})

	m := d.waitValue(3+1, "kafka_broker_metrics_up")
	for _, broker := range []string{"1", "2", "3"} {
		m.expect(0, sessionErrorsMetric, "broker", broker, "error", error70)
		m.expect(0, sessionErrorsMetric, "broker", broker, "error", error71)
		m.expect(0, "kafka_fetch_sessions", "broker", broker)
		m.expect(0, "kafka_fetch_session_evictions_total", "broker", broker)
		m.expect(slots, "kafka_fetch_session_slots", "broker", broker)
	}

	must(t, c.Node(2).SessionNotFound(ctx, 17))
	must(t, c.Node(2).InvalidSessionEpoch(ctx, 5))
	must(t, c.Node(3).InvalidSessionEpoch(ctx, 8))
	must(t, c.Node(3).SessionTopicIDError(ctx, 3))
	few := try(c.Node(2).OpenSessions(ctx, topic, 7))(t)
	m = d.waitPolls(1)
	m.expect(17, sessionErrorsMetric, "broker", "2", "error", error70)
	m.expect(5, sessionErrorsMetric, "broker", "2", "error", error71)
	m.expect(8, sessionErrorsMetric, "broker", "3", "error", error71)
	m.expect(3, sessionErrorsMetric, "broker", "3", "error", "FETCH_SESSION_TOPIC_ID_ERROR")
	m.expect(17+5+8+3, sessionErrorsMetric)
	m.expect(7, "kafka_fetch_sessions", "broker", "2")
	m.expect(7, "kafka_fetch_sessions")
	m.expect(7*3, "kafka_fetch_session_cached_partitions", "broker", "2")
	must(t, few.Close(ctx))

	all := try(c.Node(2).FillSessionCache(ctx, topic))(t)
	m = d.waitPolls(1)
	m.expect(slots, "kafka_fetch_sessions", "broker", "2")
	m.expect(0, "kafka_fetch_session_evictions_total") // Refusals are not evictions.

	must(t, all.Thrash(ctx, 11))
	m = d.waitPolls(1)
	m.expect(11, "kafka_fetch_session_evictions_total", "broker", "2")
	m.expect(11, "kafka_fetch_session_evictions_total")
	m.expect(17+11, sessionErrorsMetric, "broker", "2", "error", error70)

	must(t, all.Close(ctx))
	m = d.waitPolls(1)
	m.expect(0, "kafka_fetch_sessions")
	m.expect(0, "kafka_fetch_session_cached_partitions")
}

func TestFetchSessionCountersAreAbsentWithoutBrokerMetrics(t *testing.T) {
	d := watch(t, singleNode(t))
	m := d.waitPolls(2)
	m.expect(1, "kafka_up")
	m.expect(sharedSlots, "kafka_fetch_session_slots", "broker", "1")
	for _, name := range []string{sessionErrorsMetric, "kafka_fetch_sessions", "kafka_epoch_errors_total", "kafka_broker_metrics_up"} {
		m.expectAbsent(name)
	}
	if hints := d.logLines("--broker.metrics"); len(hints) != 1 {
		t.Errorf("want one log line that names --broker.metrics, got %q", hints)
	}
}
