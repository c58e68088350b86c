package sessions

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	// Demand is an estimate, so it clearly fits only when it needs at most this share of the slots.
	clearFit = 0.5
	// A live client answers its eviction with one ID_NOT_FOUND. Below this share, most victims were abandoned sessions.
	abandonedShare = 0.5

	errorsStop = "kafka_fetch_session_errors_total stops rising on this broker."
	cacheEases = "kafka_fetch_sessions stays below kafka_fetch_session_slots, and evictions stop."
	fixTheLeak = "Find the client that asks for a new session on every fetch, and upgrade or stop it. The cache names no clients: " +
		"look at what was deployed at the onset, monitoring tools and old sarama releases included."
)

// explain gives the findings of a rule whose alerts are about one broker's cache.
func explain(name string, summary func(cache, rule.Fault) string) func(*rule.Evidence, rule.Fault) []api.Finding {
	return func(e *rule.Evidence, fault rule.Fault) []api.Finding {
		b := e.BrokerOf(fault)
		if b == nil || name == refused && b.Probes == nil || name != refused && b.MBeans == nil {
			return nil
		}
		c := newCache(e, b)
		var f api.Finding
		if fault.Label("error") == invalidEpochError {
			f = e.IfStopped(whyMisused(c, true), c.errors(invalidEpochError))
		} else {
			f = whyLost(c, fault[0].Since, e.Rules[name].Window)
		}
		f.Summary = summary(c, fault)
		return rule.One(f)
	}
}

// whyLost explains ID_NOT_FOUND, evictions or refusals that are over a threshold.
func whyLost(c cache, onset time.Time, window time.Duration) api.Finding {
	f := c.finding()
	switch crowded := c.evictions.V > 0 || c.refusing(); {
	case crowded && c.roomy():
		f.Cause, f.Confidence = api.Undetermined, api.Medium
		f.Verdict = "The crowding has ended: the cache has room again. The alert ends once its window has passed."
		f.Action = "Nothing, unless it returns. What stopped or restarted just now was probably the cause."
		f.Avoid = "Do not raise " + slotsSetting + " or restart the broker."
		return f
	case crowded:
		f = whyCrowded(c, onset)
	case c.restartedWithin(window):
		restartVerdict(&f)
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
		f.Action = "Search client logs for " + notFoundError + ", then restart and upgrade the client that repeats it."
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
func whyCrowded(c cache, onset time.Time) api.Finding {
	f := c.finding()
	d, slots := demand{c.Demand}, c.slots()
	f.Affected.Groups, f.Confirm = d.Groups, cacheEases
	f.Evidence = append(f.Evidence, d.String())

	evictions := c.evictions.V
	mostlyAbandoned := c.notFound.Known && c.notFound.V < abandonedShare*evictions
	sizeKnown := c.SessionSlots.Known || evictions > 0
	fits := sizeKnown && float64(d.Sessions()) <= clearFit*slots
	switch {
	case c.SessionSlots.Known && c.SessionSlots.V < cacheShards && evictions == 0, sizeKnown && float64(d.Sessions()) > slots:
		tooSmallVerdict(&f, d)
	case fits && mostlyAbandoned && d.Complete:
		f.Cause, f.Confidence = api.SessionLeak, api.Medium
		f.Verdict = "A client leaks sessions: known demand fits the cache, and most evicted sessions were never used again. " +
			"Clients that log errors are its victims."
		f.Evidence = append(f.Evidence, suspects(c.e, onset))
		f.Action = fixTheLeak
		f.Avoid = "Do not raise " + slotsSetting + ": more slots will just refill."
	default:
		f.Cause, f.Confidence = api.LeakOrSmallCache, api.Low
		f.Verdict = "The cache is crowded, but the evidence cannot tell a client that leaks sessions from real readers that need more slots."
		needed := max(d.slotsNeeded(), 2*int(slots)/cacheShards*cacheShards, 2*cacheShards)
		if needed == d.slotsNeeded() {
			f.Evidence = append(f.Evidence, d.sum())
		}
		f.Evidence = append(f.Evidence, suspects(c.e, onset))
		f.Action = fmt.Sprintf("Test it on this broker: set %s=%d and restart it. If the cache levels off, it was too small; if it fills again, a client leaks.",
			slotsSetting, needed)
		if !sizeKnown {
			f.Action = "Grant DescribeConfigs on the cluster and add --broker.metrics, then look again."
		}
		f.Avoid = "Do not keep raising the slots: a leak fills any number."
	}
	return f
}

func tooSmallVerdict(f *api.Finding, d demand) {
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
	f.Avoid = "Do not restart consumers: they would only compete for the same slots."
}

// suspects lists the clients that joined a group shortly before the onset.
func suspects(e *rule.Evidence, onset time.Time) string {
	var clients []string
	for _, join := range e.All(snapshot.Join) {
		// A leak shows only once its first sessions are old enough to evict.
		if lead := onset.Sub(join.Time); lead >= 0 && lead <= 2*evictionAge && join.Member.Host != "" {
			clients = append(clients, words.Name(join.Member.ClientID)+" on "+words.Name(join.Member.Host))
		}
	}
	if len(clients) == 0 {
		return ""
	}
	return "Joined just before the onset, so suspects only: " + words.Texts(words.Distinct(clients)) + "."
}

// whyMisused explains INVALID_FETCH_SESSION_EPOCH.
func whyMisused(c cache, overThreshold bool) api.Finding {
	f := c.finding()
	f.Avoid = "Do not raise " + slotsSetting + ": the cache plays no part in this error."
	f.Cause, f.Confidence = api.Harmless, api.Medium
	f.Verdict = "Harmless as a trickle or a short burst: a fetch arrived out of sequence, and the client opened a new session. No data is lost."
	f.Action = "Nothing, while commits advance."
	if overThreshold {
		f.Cause = api.ClientBug
		f.Verdict = "A client keeps sending fetches out of sequence: it shares a session between threads, or a proxy repeats its requests."
		f.Action = "Search client logs for " + invalidEpochError + ", then upgrade the client that repeats it and check its connection."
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
		return "Commits stand still on partitions of this broker, in " + words.Names(still) + "."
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
