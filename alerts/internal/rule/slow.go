package rule

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// A broker is much slower than its peers if a kind of request takes slowSeconds and slowFactor times their median,
// or if its handlers are idle for less than busyShare while their median is at least easyShare.
const slowSeconds, slowFactor, busyShare, easyShare = 0.5, 5, 0.2, 0.5

// Requests counts a broker's timed requests.
const Requests = "kafka_broker_requests_total"

// Quiet spells the kinds of request whose percentile proves nothing. Kafka keeps about a thousand samples, so theirs may be one old request.
func Quiet(window time.Duration) string {
	return fmt.Sprintf("rate(%s[%s]) < 1", Requests, model.Duration(window))
}

func (e *Evidence) quiet(id int32, kind string) bool {
	all := Once(e, "quiet", func() promql.Vector { return e.Query(Quiet(e.History.Covered(5 * time.Minute))) })
	broker := strconv.Itoa(int(id))
	return slices.ContainsFunc(all, func(s promql.Sample) bool { return s.Metric.Get(Broker) == broker && s.Metric.Get(Request) == kind })
}

// Slowness returns the fact that shows a broker to be much slower than its peers, or "". Its handlers count, and the given kinds of request, or all if none is given.
func (e *Evidence) Slowness(id int32, kinds ...string) string {
	const handlers = ""
	// By kind of request, sorted.
	figures := Once(e, "load", func() map[string][]float64 {
		all := map[string][]float64{}
		for i := range e.Brokers {
			load := &e.Brokers[i].Load
			if load.Idle.Known {
				all[handlers] = append(all[handlers], 1-load.Idle.V)
			}
			for _, r := range load.Requests {
				if r.P99.Known {
					all[r.Name] = append(all[r.Name], r.P99.V)
				}
			}
		}
		for _, list := range all {
			slices.Sort(list)
		}
		return all
	})
	b := e.Broker(id)
	if b == nil {
		return ""
	}
	for _, r := range b.Load.Requests {
		if !r.P99.Known || r.P99.V < slowSeconds || len(kinds) > 0 && !slices.Contains(kinds, r.Name) {
			continue
		}
		if usual, compared := ofPeers(figures[r.Name]); compared && r.P99.V >= slowFactor*usual && !e.quiet(id, r.Name) {
			return fmt.Sprintf("The slowest 1%% of %s requests take %s ms on broker %d, and %s ms on its peers.", r.Name, words.Figure(r.P99.V*1000), b.ID, words.Figure(usual*1000))
		}
	}
	if idle := b.Load.Idle; idle.Known && idle.V < busyShare {
		if usual, compared := ofPeers(figures[handlers]); compared && 1-usual >= easyShare {
			return fmt.Sprintf("The request handlers are idle for %s of the time on broker %d, and for %s on its peers.", words.Percent(idle.V), b.ID, words.Percent(1-usual))
		}
	}
	return ""
}

// ofPeers is the median of all but the highest. Of two it takes the worse, so that one fast broker does not make all others slow.
func ofPeers(all []float64) (median float64, compared bool) {
	return all[(len(all)-1)/2], len(all) > 1
}

// BlameSlowBroker writes the verdict on a broker, with the fact of its Slowness. role says what it is to the group.
func BlameSlowBroker(f *api.Finding, id int32, fact, role string) {
	f.Cause, f.Confidence = api.SlowBroker, api.Medium
	f.Affected.Brokers = []int32{id}
	f.Verdict = fmt.Sprintf("Broker %d is much slower than its peers, and it %s.", id, role)
	f.Evidence = append(f.Evidence, fact)
	f.Action = RelieveBroker(id)
	f.Avoid = "Do not restart the clients, add more, or change their timeouts: that adds to the broker's load."
}

// RelieveBroker is the cure for a slow broker.
func RelieveBroker(id int32) string {
	return fmt.Sprintf("Look at broker %d's disk, CPU and GC pauses, and at the clients that send it most. If it leads more than its share, move leaders away.", id)
}
