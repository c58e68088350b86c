package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	notFoundError     = "FETCH_SESSION_ID_NOT_FOUND"
	invalidEpochError = "INVALID_FETCH_SESSION_EPOCH"
	// evictionAge is how long Kafka protects a session from other consumers.
	evictionAge = 2 * time.Minute
	// liveVictimRate is the rate of ID_NOT_FOUND at which evictions count as thrashing, whatever the turnover.
	liveVictimRate = 0.1
	// restartGrace is how many burst windows after its start a broker's errors are put down to the restart.
	restartGrace = 3
	fullShare    = 0.95
)

// cache is one broker's fetch-session cache.
type cache struct {
	*snapshot.Broker
	evictions, notFound, invalidEpoch counter
}

// trouble is a rule whose condition holds.
type trouble struct {
	rule    rule
	since   time.Time
	weight  float64
	summary string
	// errorName is empty for a rule that does not count errors.
	errorName string
}

func (e *exam) fetchSessions() {
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		if b.ControllerOnly {
			continue
		}
		c := cache{
			Broker:       b,
			evictions:    meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.Evictions }),
			notFound:     meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.SessionNotFound }),
			invalidEpoch: meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.InvalidEpoch }),
		}
		e.lostSessions(c)
		e.misusedSessions(c)
	}
}

// lostSessions judges everything that comes of the cache's size or contents: ID_NOT_FOUND, evictions and refusals.
func (e *exam) lostSessions(c cache) {
	troubles := slices.Concat(e.spike(c, notFoundError, c.notFound), e.thrashing(c), e.burst(c, notFoundError, c.notFound), e.refusals(c))
	switch {
	case len(troubles) > 0:
		e.raise(c, troubles, e.whyLost(c, troubles[0]))
	case e.worthMention(c, notFoundError, c.notFound):
		f := e.whyFewLost(c)
		f.Summary, f.Since = e.errorSummary(c, notFoundError, c.notFound), c.notFound.firstRise(e.rules[errorBurst].Window)
		e.note(sessionErrorsNote, 0, f)
	case c.full():
		f := e.whyFull(c)
		f.Summary = fmt.Sprintf("Broker %d's fetch-session cache is full", c.ID)
		e.note(cacheFullNote, 0, f)
	case c.MBeans == nil && c.Probes == nil && c.SessionSlots.Known:
		e.overbooked(c)
	}
}

func (e *exam) misusedSessions(c cache) {
	troubles := slices.Concat(e.spike(c, invalidEpochError, c.invalidEpoch), e.burst(c, invalidEpochError, c.invalidEpoch))
	switch {
	case len(troubles) > 0:
		e.raise(c, troubles, e.whyMisused(c, true))
	case e.worthMention(c, invalidEpochError, c.invalidEpoch):
		f := e.whyMisused(c, false)
		f.Summary, f.Since = e.errorSummary(c, invalidEpochError, c.invalidEpoch), c.invalidEpoch.firstRise(e.rules[errorBurst].Window)
		e.note(sessionErrorsNote, 0, f)
	}
}

// raise makes one finding of one fault, under the gravest of the alerts that it trips.
func (e *exam) raise(c cache, troubles []trouble, f api.Finding) {
	troubles = slices.DeleteFunc(troubles, func(t trouble) bool {
		return !t.rule.coversBroker(c.ID) || t.errorName != "" && !t.rule.selects("error", t.errorName)
	})
	if len(troubles) == 0 {
		return
	}
	worst := slices.MaxFunc(troubles, func(a, b trouble) int {
		return api.Severity(a.rule.Severity).Rank() - api.Severity(b.rule.Severity).Rank()
	})
	var others []string
	for _, t := range troubles {
		if t.rule.Name != worst.rule.Name {
			others = append(others, t.rule.Name)
		}
	}
	if len(others) > 0 {
		f.Evidence = append(f.Evidence, "Also over the threshold of "+strings.Join(others, " and ")+".")
	}
	f.Summary = worst.summary
	e.alert(worst.rule, worst.since, worst.weight, f)
}

func (e *exam) spike(c cache, name string, errors counter) []trouble {
	r := e.rules[errorSpike]
	since, held := errors.sustained(r, faster(r.Threshold))
	if !held {
		return nil
	}
	rate := errors.rise(r.Window).perSecond()
	return []trouble{{r, since, rate, fmt.Sprintf("Broker %d answers %s fetches a second with %s", c.ID, words.Figure(rate), name), name}}
}

func (e *exam) burst(c cache, name string, errors counter) []trouble {
	r := e.rules[errorBurst]
	since, held := errors.heldSince(func(asOf counter) bool { return asOf.rise(r.Window).by > r.Threshold })
	if !held || e.justStarted(c.Broker) {
		return nil
	}
	return []trouble{{r, since, errors.rise(r.Window).by, e.errorSummary(c, name, errors), name}}
}

func (e *exam) thrashing(c cache) []trouble {
	r := e.rules[cacheThrashing]
	since, held := c.evictions.sustained(r, func(asOf counter, window time.Duration) bool {
		evictions := asOf.rise(window)
		victims := c.notFound.until(asOf[len(asOf)-1].time).rise(window)
		return c.turnover(evictions) > r.Threshold || evictions.by > 0 && victims.perSecond() > liveVictimRate
	})
	if !held {
		return nil
	}
	rate := c.evictions.rise(r.Window).perSecond()
	return []trouble{{r, since, rate, fmt.Sprintf("Broker %d evicts %s fetch sessions a second", c.ID, words.Figure(rate)), ""}}
}

func (e *exam) refusals(c cache) []trouble {
	if c.Probes == nil {
		return nil
	}
	r := e.rules[sessionsRefused]
	refused, asked := probeCounters(c.Probes)
	since, held := refused.sustained(r, func(asOf counter, window time.Duration) bool {
		return asOf.rise(window).by > r.Threshold*asked[:len(asOf)].rise(window).by
	})
	if !held {
		return nil
	}
	no, all := refused.rise(r.Window).by, asked.rise(r.Window).by
	return []trouble{{r, since, no / all, fmt.Sprintf("Broker %d refused %.0f of %.0f new fetch sessions", c.ID, no, all), ""}}
}

func probeCounters(p *snapshot.Probes) (refused, asked counter) {
	for _, r := range p.History {
		refused = append(refused, point{r.Time, float64(r.Refused)})
		asked = append(asked, point{r.Time, float64(r.Refused + r.Granted)})
	}
	return refused, asked
}

// worthMention is true of recent errors, and of earlier ones while we have watched too briefly to date them:
// whoever runs diagnose has often just seen one.
func (e *exam) worthMention(c cache, name string, errors counter) bool {
	window := e.rules[errorBurst].Window
	return errors.rise(window).by > 0 || e.watched() < window && errorTotal(c.Broker, name).V > 0
}

func (e *exam) errorSummary(c cache, name string, errors counter) string {
	if recent := errors.rise(e.rules[errorBurst].Window); recent.by > 0 {
		return fmt.Sprintf("Broker %d answered %s %s in %s", c.ID, name, words.Count(int64(recent.by), "time"), words.Span(recent.over))
	}
	return fmt.Sprintf("Broker %d has answered %s before, but not in the %s watched", c.ID, name, words.Span(e.watched()))
}

func (e *exam) justStarted(b *snapshot.Broker) bool {
	return b.MBeans != nil && b.MBeans.StartTime.Known && e.c.Time.Sub(b.MBeans.StartTime.V) <= restartGrace*e.rules[errorBurst].Window
}

// turnover is the share of the slots that evictions empty in the time for which a session is protected.
// Consumers alone cannot push it much above 1.
func (c cache) turnover(evictions rise) float64 {
	slots := c.slots()
	if slots <= 0 {
		return 0
	}
	return evictions.perSecond() * evictionAge.Seconds() / slots
}

// slots falls back on the sessions held, which is the same thing in a cache that evicts.
func (c cache) slots() float64 {
	if slots, known := c.SessionSlots.Get(); known || c.MBeans == nil {
		return float64(slots)
	}
	return c.MBeans.Sessions.V
}

func (c cache) full() bool {
	if c.MBeans == nil || !c.MBeans.Sessions.Known || !c.SessionSlots.Known {
		return false
	}
	usable := c.SessionSlots.V - c.SessionSlots.V%cacheShards
	return c.MBeans.Sessions.V >= fullShare*float64(usable) && (usable > 0 || c.MBeans.Sessions.V > 0)
}

func errorTotal(b *snapshot.Broker, name string) opt.Value[float64] {
	if b.MBeans == nil || b.MBeans.Errors == nil || !b.CountsSessionErrors {
		return opt.Value[float64]{}
	}
	return opt.Of(b.MBeans.Errors[mbeans.RequestError{Request: "Fetch", Error: name}])
}

// SessionCacheFacts describes a broker's fetch-session cache as far as it is known.
func SessionCacheFacts(c *snapshot.Cluster, b *snapshot.Broker) []string {
	var facts []string
	switch slots, known := b.SessionSlots.Get(); {
	case b.MBeans != nil && b.MBeans.Sessions.Known && known:
		facts = append(facts, fmt.Sprintf("The cache holds %.0f sessions in %d slots.", b.MBeans.Sessions.V, slots))
	case b.MBeans != nil && b.MBeans.Sessions.Known:
		facts = append(facts, fmt.Sprintf("The cache holds %.0f sessions; its size could not be read.", b.MBeans.Sessions.V))
	case known:
		facts = append(facts, fmt.Sprintf("The cache has %d slots; how many are in use could not be read.", slots))
	}
	if b.MBeans == nil {
		return facts
	}
	since := "Since the broker started"
	if start, known := b.MBeans.StartTime.Get(); known {
		since += " " + words.Span(c.Time.Sub(start)) + " ago"
	}
	var totals []string
	if evictions, known := b.MBeans.Evictions.Get(); known {
		totals = append(totals, words.Count(int64(evictions), "eviction"))
	}
	for _, name := range []string{notFoundError, invalidEpochError} {
		if total, known := errorTotal(b, name).Get(); known {
			totals = append(totals, fmt.Sprintf("%.0f %s", total, name))
		}
	}
	if !b.CountsSessionErrors {
		totals = append(totals, "errors not measurable before Kafka 2.8")
	}
	if len(totals) > 0 {
		facts = append(facts, since+": "+strings.Join(totals, ", ")+".")
	}
	return facts
}
