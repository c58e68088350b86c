package sessions

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	notFoundError     = "FETCH_SESSION_ID_NOT_FOUND"
	invalidEpochError = "INVALID_FETCH_SESSION_EPOCH"
	topicIDError      = "FETCH_SESSION_TOPIC_ID_ERROR"
	// restartGrace is how many burst windows after its start a broker's errors are put down to the restart.
	restartGrace = 3
)

// cache is one broker's fetch-session cache.
type cache struct {
	*snapshot.Broker
	e *rule.Evidence
	// The counts are those of the last window.
	window              time.Duration
	evictions, notFound opt.Value[float64]
	capturedAfter       time.Time
}

func newCache(e *rule.Evidence, b *snapshot.Broker) cache {
	c := cache{Broker: b, e: e, window: max(e.Rules[thrashing].Window, e.Rules[burst].Window), capturedAfter: e.Time.Add(-noteMemory)}
	if b.MBeans != nil {
		c.evictions, c.notFound = e.Increase(c.evicted(), c.window), e.Increase(c.errors(notFoundError), c.window)
	}
	return c
}

func (c cache) evicted() string { return rule.OnBroker(evictionsTotal, c.ID) }

func (c cache) errors(name string) string {
	return rule.OnBroker(errorsTotal, c.ID, `error="`+name+`"`)
}

func (c cache) refusals() string { return rule.OnBroker(probesTotal, c.ID, `result="refused"`) }

// refusing is the word of the rule on the probes.
func (c cache) refusing() bool {
	return len(c.e.Query(rule.OnBroker("ALERTS", c.ID, `alertname="`+refused+`"`))) > 0
}

func (c cache) justStarted() bool {
	return c.MBeans != nil && c.MBeans.StartTime.Known && c.e.Time.Sub(c.MBeans.StartTime.V) <= restartGrace*c.e.Rules[burst].Window
}

// restartedWithin is true only of a restart that we witnessed: errors that outlast an earlier one are not its doing.
func (c cache) restartedWithin(window time.Duration) bool {
	start := c.MBeans.StartTime
	return start.Known && start.V.After(c.e.Since) && c.e.Time.Sub(start.V) <= 2*window
}

// slots falls back on the sessions held, which is the same thing in a cache that evicts.
func (c cache) slots() float64 {
	if slots, known := c.SessionSlots.Get(); known || c.MBeans == nil {
		return float64(slots)
	}
	return c.MBeans.Sessions.V
}

// roomy is true of a cache so empty that no shard can be full.
func (c cache) roomy() bool {
	return c.MBeans != nil && c.MBeans.Sessions.Known && c.SessionSlots.V >= cacheShards && c.MBeans.Sessions.V < float64(c.SessionSlots.V)/2
}

func (c cache) errorSummary(name string, count float64) string {
	if count > 0 {
		return fmt.Sprintf("Broker %d answered %s %s in %s", c.ID, name, words.Count(int64(count), "time"), c.e.Over(c.e.Rules[burst].Window))
	}
	return fmt.Sprintf("Broker %d has answered %s before, but not in the %s watched", c.ID, name, words.Span(c.e.Watched()))
}

// finding holds what every verdict on a cache shares.
func (c cache) finding() api.Finding {
	f := api.Finding{Evidence: CacheFacts(c.e.Cluster, c.Broker), Confirm: errorsStop}
	if c.evictions.V > 0 {
		fact := fmt.Sprintf("In the last %s: %s", c.e.Over(c.window), words.Count(int64(c.evictions.V), "eviction"))
		if turnover, known := c.e.ValueOf(thrashing, rule.Broker, strconv.Itoa(int(c.ID))).Get(); known {
			fact += " (turnover " + words.Figure(turnover) + ")"
		}
		if c.notFound.Known {
			fact += fmt.Sprintf(" and %.0f %s", c.notFound.V, notFoundError)
		}
		f.Evidence = append(f.Evidence, fact+".")
	}
	return f
}

// CacheFacts describes a broker's fetch-session cache as far as it is known.
func CacheFacts(c *snapshot.Cluster, b *snapshot.Broker) []string {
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
		if total, known := b.SessionErrors(name).Get(); known {
			totals = append(totals, fmt.Sprintf("%.0f %s", total, name))
		}
	}
	if total := b.SessionErrors(topicIDError).V; total > 0 {
		totals = append(totals, fmt.Sprintf("%.0f %s", total, topicIDError))
	}
	if !b.CountsSessionErrors {
		totals = append(totals, "errors not measurable before Kafka 2.8")
	}
	if len(totals) > 0 {
		facts = append(facts, since+": "+strings.Join(totals, ", ")+".")
	}
	return facts
}
