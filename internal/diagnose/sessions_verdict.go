package diagnose

import (
	"fmt"
	"time"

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

// cacheFinding holds what every verdict on a cache shares.
func (e *exam) cacheFinding(c cache) api.Finding {
	f := api.Finding{Affected: api.Affected{Brokers: []int32{c.ID}}, Evidence: SessionCacheFacts(e.c, c.Broker), Confirm: errorsStop}
	window := e.rules[cacheThrashing].Window
	if evictions := c.evictions.rise(window); evictions.by > 0 {
		fact := fmt.Sprintf("In the last %s: %s (turnover %s)", words.Span(evictions.over), words.Count(int64(evictions.by), "eviction"), words.Figure(c.turnover(evictions)))
		if len(c.notFound) > 0 {
			fact += fmt.Sprintf(" and %.0f %s", c.notFound.rise(window).by, notFoundError)
		}
		f.Evidence = append(f.Evidence, fact+".")
	}
	return f
}

// whyLost explains errors, evictions or refusals that are over a threshold.
func (e *exam) whyLost(c cache, worst trouble) api.Finding {
	evicting := c.evictions.rise(e.rules[cacheThrashing].Window).by > 0
	if evicting || len(e.refusals(c)) > 0 {
		return e.whyCrowded(c, worst.since)
	}
	f := e.cacheFinding(c)
	switch {
	case e.restartedWithin(c.Broker, worst.rule.Window):
		restartVerdict(&f)
	case len(c.evictions) == 0:
		f.Cause, f.Confidence = api.Undetermined, api.Low
		f.Verdict = "Clients lose their sessions, but without the eviction count a crowded cache cannot be told from a faulty client."
		f.Action = "Let the metrics endpoint show kafka.server:type=FetchSessionCache, and look again."
		f.Avoid = "Do not raise " + slotsSetting + " on a guess: it takes a rolling restart."
	default:
		f.Cause, f.Confidence = api.ClientBug, api.Medium
		f.Verdict = "The cache is not the cause: it evicted nothing. A client keeps sending a session id that this broker does not hold, " +
			"or a proxy sends its fetches to the wrong broker."
		f.Evidence = append(f.Evidence, e.readersFact(c, &f))
		f.Action = "Search client logs for " + notFoundError + ", then restart and upgrade the client that repeats it."
		f.Avoid = "Do not raise " + slotsSetting + " or restart the broker."
	}
	return f
}

// restartedWithin is true only of a restart that we witnessed: errors that outlast an earlier one are not its doing.
func (e *exam) restartedWithin(b *snapshot.Broker, window time.Duration) bool {
	start := b.MBeans.StartTime
	return start.Known && start.V.After(e.c.Since) && e.c.Time.Sub(start.V) <= 2*window
}

func restartVerdict(f *api.Finding) {
	f.Cause, f.Confidence = api.BrokerRestart, api.Medium
	f.Verdict = "The broker restarted and lost its sessions. Each client gets this error once, then opens a new session. No data is lost."
	f.Action = "Wait: it stops by itself."
	f.Avoid = "Do not restart clients or change " + slotsSetting + "."
}

// whyCrowded tells a cache that is too small from one that a client floods.
func (e *exam) whyCrowded(c cache, onset time.Time) api.Finding {
	f := e.cacheFinding(c)
	d, slots := e.demandOn(c.Broker), c.slots()
	f.Affected.Groups, f.Confirm = d.groups, cacheEases
	f.Evidence = append(f.Evidence, d.String())

	window := e.rules[cacheThrashing].Window
	evictions := c.evictions.rise(window).by
	mostlyAbandoned := len(c.notFound) > 0 && c.notFound.rise(window).by < abandonedShare*evictions
	sizeKnown := c.SessionSlots.Known || evictions > 0
	fits := sizeKnown && float64(d.sessions()) <= clearFit*slots
	switch {
	case c.SessionSlots.Known && c.SessionSlots.V < cacheShards && evictions == 0, sizeKnown && float64(d.sessions()) > slots:
		tooSmallVerdict(&f, d)
	case fits && mostlyAbandoned && d.complete:
		f.Cause, f.Confidence = api.SessionLeak, api.Medium
		f.Verdict = "A client leaks sessions: known demand fits the cache, and most evicted sessions were never used again. " +
			"Clients that log errors are its victims."
		f.Evidence = append(f.Evidence, e.suspects(onset))
		f.Action = fixTheLeak
		f.Avoid = "Do not raise " + slotsSetting + ": more slots will just refill."
	default:
		f.Cause, f.Confidence = api.LeakOrSmallCache, api.Low
		f.Verdict = "The cache is crowded, but the evidence cannot tell a client that leaks sessions from real readers that need more slots."
		needed := max(d.slotsNeeded(), 2*int(slots)/cacheShards*cacheShards, 2*cacheShards)
		if needed == d.slotsNeeded() {
			f.Evidence = append(f.Evidence, d.sum())
		}
		f.Evidence = append(f.Evidence, e.suspects(onset))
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
	if d.sessions() > 0 {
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
func (e *exam) suspects(onset time.Time) string {
	var clients []string
	for _, join := range e.events.all(snapshot.Join) {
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

// whyFewLost explains ID_NOT_FOUND below every threshold.
func (e *exam) whyFewLost(c cache) api.Finding {
	f := e.whyFull(c)
	if f.Cause != api.Harmless {
		return f
	}
	f.Confirm = errorsStop
	if e.justStarted(c.Broker) && c.MBeans.Evictions.V == 0 {
		restartVerdict(&f)
		if !c.MBeans.StartTime.V.After(e.c.Since) {
			f.Confidence = api.Low
			f.Evidence = append(f.Evidence, "The restart came before the first poll, so the link is inferred from the uptime alone.")
		}
		return f
	}
	f.Verdict = "Harmless as a trickle or a short burst: each client opened a new session and carried on. No data is lost."
	return f
}

// whyFull explains a cache that trips no alert.
func (e *exam) whyFull(c cache) api.Finding {
	f := e.cacheFinding(c)
	if d := e.demandOn(c.Broker); c.full() && float64(d.sessions()) > c.slots() {
		f.Affected.Groups, f.Confirm = d.groups, cacheEases
		f.Evidence = append(f.Evidence, d.String())
		tooSmallVerdict(&f, d)
		return f
	}
	f.Cause, f.Confidence = api.Harmless, api.Medium
	f.Verdict = "Probably harmless: sessions never expire, so abandoned ones stay until a newcomer needs the slot."
	if c.Probes == nil && c.full() {
		f.Evidence = append(f.Evidence, "Kafka does not count the sessions that it refuses; --collector.session-probe would show them.")
	}
	f.Action = "Nothing."
	f.Avoid = "Do not raise " + slotsSetting + " for this alone."
	f.Confirm = "kafka_fetch_session_errors_total stays flat or trickles."
	return f
}

// overbooked is what the protocol alone can say of a cache: that more readers are assigned than it has slots.
func (e *exam) overbooked(c cache) {
	d := e.demandOn(c.Broker)
	if int64(d.sessions()) <= c.SessionSlots.V {
		return
	}
	f := e.cacheFinding(c)
	f.Summary = fmt.Sprintf("Broker %d has more readers than fetch-session slots", c.ID)
	f.Affected.Groups, f.Confirm = d.groups, cacheEases
	f.Evidence = append(f.Evidence, d.String(), "--broker.metrics or --collector.session-probe would confirm it.")
	tooSmallVerdict(&f, d)
	f.Confidence = api.Low
	e.note(cacheFullNote, 0, f)
}

// whyMisused explains INVALID_FETCH_SESSION_EPOCH.
func (e *exam) whyMisused(c cache, overThreshold bool) api.Finding {
	f := e.cacheFinding(c)
	f.Avoid = "Do not raise " + slotsSetting + ": the cache plays no part in this error."
	f.Cause, f.Confidence = api.Harmless, api.Medium
	f.Verdict = "Harmless as a trickle or a short burst: a fetch arrived out of sequence, and the client opened a new session. No data is lost."
	f.Action = "Nothing, while commits advance."
	if overThreshold {
		f.Cause = api.ClientBug
		f.Verdict = "A client keeps sending fetches out of sequence: it shares a session between threads, or a proxy repeats its requests."
		f.Action = "Search client logs for " + invalidEpochError + ", then upgrade the client that repeats it and check its connection."
	}
	f.Evidence = append(f.Evidence, e.readersFact(c, &f))
	return f
}

// readersFact says whether the groups that read a broker still advance, and adds those that do not to the finding.
func (e *exam) readersFact(c cache, f *api.Finding) string {
	var frozen []string
	judged := 0
	for i := range e.c.Groups {
		if g := &e.c.Groups[i]; g.Status != "" {
			judged++
			if e.stillOn(g, c.ID) {
				frozen = append(frozen, g.ID)
			}
		}
	}
	if len(frozen) > 0 {
		f.Affected.Groups = frozen
		return "Commits stand still on partitions of this broker, in " + words.Names(frozen) + "."
	}
	if judged == 0 {
		return ""
	}
	return "No group was seen standing still on this broker."
}

func (e *exam) stillOn(g *snapshot.Group, broker int32) bool {
	for _, p := range e.stillness(g).partitions {
		if p.leader() == broker && len(g.Members) > 0 {
			return true
		}
	}
	return false
}
