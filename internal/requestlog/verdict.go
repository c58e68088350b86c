package requestlog

import (
	"fmt"
	"math"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	// SlotsSetting is the size of the cache.
	SlotsSetting = "max.incremental.fetch.session.cache.slots"
	// Shards is the number of equal parts into which Kafka 3.8 and later split the slots.
	Shards = 8
	// Headroom allows for deploys, during which old and new consumers both hold a slot.
	Headroom = 1.5
	// LeastSpan is the shortest log in which sessions can be seen to be abandoned.
	LeastSpan = leastSilence * 3 / 2
	// CaptureCost is what to know before a capture.
	CaptureCost = "A capture needs AlterConfigs on the cluster and no restart. Meanwhile the broker logs every request, at 1 KB or more each: about 10 MB a minute for 200 idle consumers."
)

// SlotsFor is the cache size for a demand.
func SlotsFor(sessions int) int { return int(math.Ceil(float64(sessions)*Headroom/Shards)) * Shards }

// Capture returns the commands that log a minute of a broker's requests, and trace them. tool spells a call of one of Kafka's tools.
func Capture(broker string, tool func(name string, args ...string) string) []string {
	logAt := func(level string) string {
		return tool("kafka-configs.sh", "--alter", "--entity-type", "broker-loggers", "--entity-name", broker, "--add-config") + " kafka.request.logger=" + level
	}
	return []string{logAt("DEBUG"), "sleep 60", logAt("WARN"), "epochwatch trace kafka-request.log"}
}

// Verdict is what a report proves.
type Verdict struct {
	// Cause is Undetermined where the log should be captured again.
	Cause        api.Cause
	Text, Action string
	Culprits     []api.Culprit
	// Slots is the cache size to set, where it is too small.
	Slots int
}

// Verdict names the leakers if there are any, since they cause the most harm.
func (r *Report) Verdict() Verdict {
	if v, found := r.Leak(); found {
		return v
	}
	if v, found := r.Misuse(); found {
		return v
	}
	return r.Crowding()
}

// Leak is the verdict on the applications that abandon sessions.
func (r *Report) Leak() (v Verdict, found bool) {
	leakers := r.With(Leaker)
	if len(leakers) == 0 {
		return v, false
	}
	v, sum := accuse(api.SessionLeak, leakers)
	v.Text = fmt.Sprintf("A client leaks fetch sessions: %s. In %s it asked for %d on %s, was granted %d, and abandoned %d without closing them.",
		api.NameAll(v.Culprits), words.Span(r.Span), sum.Asked, words.Count(sum.connections, "connection"), sum.Granted, sum.Abandoned)
	v.Action = "Stop or fix " + api.NameAll(v.Culprits) + ". It should keep one consumer, or close each that it makes. " +
		"If it does, upgrade its library: Java before 3.5 closes no session, and old sarama asks for one with every fetch."
	return v, true
}

// Misuse is the verdict on the applications that keep causing INVALID_FETCH_SESSION_EPOCH.
func (r *Report) Misuse() (v Verdict, found bool) {
	misusers := r.With(Misuser)
	if len(misusers) == 0 {
		return v, false
	}
	v, sum := accuse(api.ClientBug, misusers)
	v.Text = fmt.Sprintf("A client keeps sending fetches out of sequence: %s. In %s, %d of its %d fetches got INVALID_FETCH_SESSION_EPOCH.",
		api.NameAll(v.Culprits), words.Span(r.Span), sum.InvalidEpochs, sum.Fetches)
	v.Action = "Upgrade " + api.NameAll(v.Culprits) + ". See that no two threads share a consumer, and that no proxy repeats its requests."
	return v, true
}

func accuse(cause api.Cause, guilty []Application) (v Verdict, sum share) {
	v.Cause = cause
	for i := range guilty {
		v.Culprits = append(v.Culprits, guilty[i].Culprit())
		sum.add(share{Counts: guilty[i].Counts, connections: guilty[i].Connections})
	}
	return v, sum
}

// Culprit says who an application is.
func (a *Application) Culprit() api.Culprit {
	return api.Culprit{ClientID: a.ClientID, Host: a.Host, Principal: a.Principal, Software: a.Software}
}

// Crowding is the verdict on a log without a leak.
func (r *Report) Crowding() Verdict {
	const leastFetches, manyUnjudged = 20, 10
	v, d := Verdict{Cause: api.Undetermined, Action: "Capture a minute of the request log while the trouble lasts."}, r.Demand
	evicted := 0
	for i := range r.Applications {
		evicted += r.Applications[i].Evicted
	}
	switch {
	case r.Lines[FetchLine] == 0 && r.Lines[OtherRequest]+r.Lines[NullRequest]+r.Lines[CutLine] == 0:
		v.Text = "No line comes from the request logger. It writes to kafka-request.log, and only while it is switched on. Unpack a compressed file first."
	case r.Lines[FetchLine] == 0:
		v.Text = "The log holds no whole fetch. It may be that of a broker which nobody reads, or a shipper may have cut its lines."
	case r.Span < LeastSpan || r.Lines[FetchLine] < leastFetches:
		v.Text = fmt.Sprintf("The log is too short: it has %d fetches in %s, and it takes %d in %s to judge.",
			r.Lines[FetchLine], words.Span(r.Span), leastFetches, words.Span(LeastSpan))
	case r.unjudged >= manyUnjudged:
		v.Text = fmt.Sprintf("Clients that came and went were refused a session %d times. Too few were granted one to show whether they close them.", r.unjudged)
		v.Action = "Capture three minutes of the request log: a full cache frees a slot only after two."
	case d.Waiting > 0:
		v.Cause, v.Slots = api.CacheTooSmall, SlotsFor(d.Sessions())
		v.Text = fmt.Sprintf("The cache is too small, and no client is at fault. %d readers want a session, in groups or not: %d use one, and %d keep being refused.",
			d.Sessions(), d.InUse, d.Waiting)
		v.Action = fmt.Sprintf("Set %s=%d or more on every broker, then restart them one at a time.", SlotsSetting, v.Slots)
	case evicted > 0:
		v.Cause, v.Action = api.Harmless, "Nothing, unless it goes on."
		v.Text = fmt.Sprintf("No client leaks sessions, and none keeps being refused one. FETCH_SESSION_ID_NOT_FOUND came %s, as it does after a restart or a long pause.", words.Count(evicted, "time"))
	default:
		v.Cause, v.Action = api.Harmless, "Nothing. If the errors are on another broker, capture that one."
		v.Text = "No client leaks or misuses sessions, and none keeps being refused one."
	}
	return v
}
