package diagnose

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	// baselineWindows is how many windows back the heartbeat rate is compared with.
	baselineWindows = 6
	// leastBaseline is the heartbeats a second below which a drop is one consumer stopping.
	leastBaseline = 1
)

func (e *exam) heartbeats() {
	var all []counter
	allRead := true
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		beats := meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.Heartbeats })
		if len(beats) > 0 {
			e.failingHeartbeats(b, beats)
			all = append(all, beats)
		}
		allRead = allRead && (b.MetricsUp.V || !b.MetricsUp.Known)
	}
	if allRead { // an unread broker is not a silent one
		e.fewerHeartbeats(all)
	}
}

func (e *exam) failingHeartbeats(b *snapshot.Broker, beats counter) {
	r := e.rules[heartbeatErrors]
	errors := meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.HeartbeatErrors })
	since, held := errors.sustained(r, func(asOf counter, window time.Duration) bool {
		failed := asOf.rise(window).by
		// On a quiet broker a single error would be a large share of a short sample.
		return failed > e.rules[sessionTimeouts].Threshold && failed > r.Threshold*beats.until(asOf[len(asOf)-1].time).rise(window).by
	})
	if !held || !r.coversBroker(b.ID) {
		return
	}
	failed, all := errors.rise(r.Window), beats.rise(r.Window)
	share := failed.by / max(all.by, failed.by)
	f := e.whyDeparted(e.departuresFrom(b.ID))
	f.Summary = fmt.Sprintf("Broker %d refuses %s of its groups' heartbeats", b.ID, words.Percent(share))
	f.Affected.Brokers, f.Since = []int32{b.ID}, since
	f.Evidence = append([]string{fmt.Sprintf("%.0f of %.0f heartbeats failed in %s.", failed.by, all.by, words.Span(failed.over))}, f.Evidence...)
	f.Confirm = "kafka_broker_group_errors_total stops rising on this broker."
	e.alert(r, since, share, f)
}

// fewerHeartbeats sums over the cluster, since groups move between coordinators.
func (e *exam) fewerHeartbeats(brokers []counter) {
	r := e.rules[heartbeatsDropped]
	var now, before float64
	for _, beats := range brokers {
		now += beats.rise(r.Window).perSecond()
		before += beats.until(e.c.Time.Add(-baselineWindows * r.Window)).rise(r.Window).perSecond()
	}
	if !r.enabled || before <= leastBaseline || 1-now/before <= r.Threshold {
		return
	}
	f := e.whyDeparted(e.recent(e.events.all(snapshot.Departure), baselineWindows*r.Window))
	f.Summary = "Group heartbeats have fallen by " + words.Percent(1-now/before)
	f.Evidence = append([]string{fmt.Sprintf("%s a second now; %s a second %s ago.", words.Figure(now), words.Figure(before), words.Span(baselineWindows*r.Window))}, f.Evidence...)
	f.Confirm = "kafka_broker_group_heartbeats_total rises at its former rate."
	e.alertNow(r, 0, f)
}
