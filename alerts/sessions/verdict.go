package sessions

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/requestlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// Demand is an estimate, so it clearly fits only when it needs at most this share of the slots.
	clearFit = 0.5
	// A live client answers its eviction with one ID_NOT_FOUND. Below this share, most victims were abandoned sessions.
	abandonedShare = 0.5

	errorsStop    = "kafka_fetch_session_errors_total stops rising on this broker."
	cacheEases    = "kafka_fetch_sessions stays below kafka_fetch_session_slots, and evictions stop."
	keepConsumers = "Do not restart consumers: they would only compete for the same slots."
)

// explain gives the findings of a rule whose alerts are about one broker's cache.
func explain(name string, summary func(cache, rule.Fault) string) func(*rule.Evidence, rule.Fault) []api.Finding {
	return func(e *rule.Evidence, fault rule.Fault) []api.Finding {
		b := e.BrokerOf(fault)
		if b == nil || name == refused && b.Probes == nil || name != refused && b.MBeans == nil {
			return nil
		}
		c := newCache(e, b)
		c.capturedAfter = fault[0].Since.Add(-captureLead)
		var f api.Finding
		if misuse := fault.Label("error"); misuse == invalidEpochError || misuse == topicIDError {
			f = e.IfStopped(whyMisused(c, misuse, true), c.errors(misuse))
		} else {
			f = whyLost(c, e.Rules[name].Window)
		}
		f.Summary = summary(c, fault)
		return rule.One(f)
	}
}

// whyLost explains ID_NOT_FOUND, evictions or refusals that are over a threshold.
func whyLost(c cache, window time.Duration) api.Finding {
	f := c.finding()
	switch crowded := c.evictions.V > 0 || c.refusing(); {
	case crowded && c.roomy():
		f.Cause, f.Confidence = api.Undetermined, api.Medium
		f.Verdict = "The crowding has ended: the cache has room again. The alert ends once its window has passed."
		f.Action = "Nothing, unless it returns. What stopped or restarted just now was probably the cause."
		f.Avoid = "Do not raise " + slotsSetting + " or restart the broker."
		return f
	case crowded:
		f = whyCrowded(c)
	case c.restartedWithin(window):
		restartVerdict(&f)
	case !c.evictions.Known && c.tracedCrowding(&f):
	case !c.evictions.Known:
		f.Cause, f.Confidence = api.Undetermined, api.Low
		f.Verdict = "Clients lose their sessions, but without the eviction count a crowded cache cannot be told from a faulty client."
		f.Action = "Let the metrics endpoint show kafka.server:type=FetchSessionCache, and look again."
		f.Avoid = "Do not raise " + slotsSetting + " on a guess: it takes a rolling restart."
	default:
		f.Cause, f.Confidence = api.ClientBug, api.Medium
		f.Verdict = "The cache is not the cause: it evicted nothing. A client keeps sending a session id that this broker does not hold, " +
			"or a proxy sends its fetches to the wrong broker."
		f.Evidence = append(f.Evidence, readersFact(c, &f))
		c.askForCapture(&f, "Restart and upgrade the one that it shows with the most evicted sessions.")
		f.Avoid = "Do not raise " + slotsSetting + " or restart the broker."
	}
	return c.e.IfStopped(f, c.evicted(), c.errors(notFoundError), c.refusals())
}

func restartVerdict(f *api.Finding) {
	f.Cause, f.Confidence = api.BrokerRestart, api.Medium
	f.Verdict = "The broker restarted and lost its sessions. Each client gets this error once, then opens a new session. No data is lost."
	f.Action = "Wait: it stops by itself."
	f.Avoid = "Do not restart clients or change " + slotsSetting + "."
}

// whyCrowded tells a cache that is too small from one that a client floods.
func whyCrowded(c cache) api.Finding {
	f := c.finding()
	d, slots := demand{c.Demand}, c.slots()
	f.Affected.Groups, f.Confirm = d.Groups, cacheEases
	if c.tracedCrowding(&f) {
		return f
	}
	f.Evidence = append(f.Evidence, d.String())

	evictions := c.evictions.V
	mostlyAbandoned := c.notFound.Known && c.notFound.V < abandonedShare*evictions
	sizeKnown := c.SessionSlots.Known || evictions > 0
	fits := sizeKnown && float64(d.Sessions()) <= clearFit*slots
	switch {
	case c.SessionSlots.Known && c.SessionSlots.V < cacheShards && evictions == 0, sizeKnown && float64(d.Sessions()) > slots:
		tooSmallVerdict(c, &f, d)
	case fits && mostlyAbandoned && d.Complete:
		f.Cause, f.Confidence = api.SessionLeak, api.Medium
		f.Verdict = "A client leaks sessions: known demand fits the cache, and most evicted sessions were never used again. " +
			"Clients that see errors are its victims."
		c.askForCapture(&f, "Stop or fix that client.")
		f.Avoid = "Do not raise " + slotsSetting + ": more slots will just refill."
	default:
		f.Cause, f.Confidence = api.LeakOrSmallCache, api.Low
		f.Verdict = "The cache is crowded, but the evidence cannot tell a client that leaks sessions from real readers that need more slots."
		c.askForCapture(&f, "If it names none, it gives the number of slots to set.")
		f.Avoid = "Do not raise " + slotsSetting + " or restart the broker on a guess: a leak fills any cache."
	}
	return f
}

func tooSmallVerdict(c cache, f *api.Finding, d demand) {
	const kafkaDefault = 1000
	f.Cause, f.Confidence = api.CacheTooSmall, api.High
	f.Verdict = "The cache is too small for its readers. Those without a session send full fetches, which costs network and CPU but loses no data."
	needed := kafkaDefault
	if d.Sessions() > 0 {
		needed = d.slotsNeeded()
		f.Evidence = append(f.Evidence, d.sum())
		f.Confidence = api.Medium // a member's library may keep no session
	}
	f.Action = fmt.Sprintf("Set %s=%d or more on every broker, then restart them one at a time.", slotsSetting, needed)
	if needed < kafkaDefault {
		f.Action += fmt.Sprintf(" Kafka's default is %d.", kafkaDefault)
	}
	if c.slots() >= cacheShards {
		c.askForCapture(f, "If it names none: "+f.Action)
	}
	f.Avoid = keepConsumers
}

// whyMisused explains INVALID_FETCH_SESSION_EPOCH and FETCH_SESSION_TOPIC_ID_ERROR.
func whyMisused(c cache, name string, overThreshold bool) api.Finding {
	f := c.finding()
	f.Avoid = "Do not raise " + slotsSetting + ": the cache plays no part in this error."
	f.Cause, f.Confidence = api.Harmless, api.Medium
	f.Verdict = "Harmless as a trickle or a short burst: a fetch arrived out of sequence, and the client opened a new session. No data is lost."
	f.Action = "Nothing, while commits advance."
	switch {
	case name == topicIDError && !overThreshold:
		f.Verdict = "Harmless as a trickle or a short burst: a client changed between topic ids and names, as during an upgrade, and opened a new session. No data is lost."
	case name == topicIDError:
		f.Cause = api.ClientBug
		f.Verdict = "A client keeps changing between topic ids and topic names within a session. Brokers or a proxy may disagree on whether topics have ids."
		f.Action = "Finish any upgrade of the brokers. Then upgrade the clients that read this broker, and check any proxy in front of it."
	case c.traced(&f, (*requestlog.Report).Misuse):
	case overThreshold:
		f.Cause = api.ClientBug
		f.Verdict = "A client keeps sending fetches out of sequence: it shares a session between threads, or a proxy repeats its requests."
		c.askForCapture(&f, "Upgrade that client, and check its connection.")
	}
	f.Evidence = append(f.Evidence, readersFact(c, &f))
	return f
}

// readersFact says whether the groups that read a broker still advance, and adds those that do not to the finding.
func readersFact(c cache, f *api.Finding) string {
	var still []string
	judged := false
	for _, id := range c.Demand.Groups {
		g := c.e.Group(id)
		judged = judged || g.Status != ""
		if standsStillOn(g, c.ID) {
			still = append(still, g.ID)
		}
	}
	if len(still) > 0 {
		f.Affected.Groups = still
		return "Commits stand still on partitions of this broker, in group " + c.e.Names(still) + "."
	}
	if !judged {
		return ""
	}
	return "No group was seen standing still on this broker."
}

func standsStillOn(g *snapshot.Group, broker int32) bool {
	for i := range g.Topics {
		t := &g.Topics[i]
		for p := range t.Commits {
			commit := &t.Commits[p]
			unproven := commit.Standstill == snapshot.Unproven && t.StandingSeconds >= rule.NoticeableStill
			if (commit.Progress == snapshot.Frozen || unproven) && t.Topic.Partitions[p].Leader == broker {
				return true
			}
		}
	}
	return false
}
