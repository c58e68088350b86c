package rule

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Evidence is all that an explanation may read: one poll, and the history that the rules read. It serves one goroutine.
type Evidence struct {
	*snapshot.Cluster
	Config config.Cluster
	// Rules holds every rule by name, with its settings for the team whose alert is explained, whether or not it is enabled.
	Rules map[string]Tuning
	// Refusals says why each Alertmanager that did not take the last request failed.
	Refusals []string
	// History ends with this poll.
	History *series.Store

	events eventIndex
	once   map[string]any
	// rests holds what the lists of the present explanation leave out.
	rests []words.Rest
}

// Tuning is a rule's settings, and the formula of its value.
type Tuning struct {
	Threshold float64
	Window    time.Duration
	Formula   string
}

// Once works something out at most once for each poll, however many findings need it.
func Once[T any](e *Evidence, key string, work func() T) T {
	if e.once == nil {
		e.once = map[string]any{}
	}
	known, ok := e.once[key].(T)
	if !ok {
		known = work()
		e.once[key] = known
	}
	return known
}

// Query evaluates PromQL at the time of the poll. What cannot be evaluated is unknown, and so has no result.
func (e *Evidence) Query(expr string) promql.Vector {
	results, _ := e.History.Query(context.Background(), expr)
	return results
}

// ValueOf is a rule's value for the series with a label, whether or not it is over the threshold.
func (e *Evidence) ValueOf(rule, label, value string) opt.Value[float64] {
	formula := e.Rules[rule].Formula
	return Once(e, label+" "+formula, func() map[string]opt.Value[float64] {
		highest := map[string]opt.Value[float64]{}
		for _, sample := range e.Query(formula) {
			of := sample.Metric.Get(label)
			highest[of] = opt.Of(max(highest[of].V, sample.F))
		}
		return highest
	})[value]
}

// Increase is how much the counters that a selector matches rose between the polls within a window.
func (e *Evidence) Increase(selector string, window time.Duration) opt.Value[float64] {
	if sums := e.Query(fmt.Sprintf("round(sum(increase(%s[%s])))", selector, model.Duration(e.History.Covered(window)))); len(sums) > 0 {
		return opt.Of(sums[0].F)
	}
	return opt.Value[float64]{}
}

// IfStopped rewords a finding whose counters have all stood still for a minute, although a window still holds their rise.
func (e *Evidence) IfStopped(f api.Finding, selectors ...string) api.Finding {
	lately := max(time.Minute, e.PollGap()*5/2)
	if e.running() < lately || slices.ContainsFunc(selectors, func(s string) bool { return e.Increase(s, lately).V > 0 }) {
		return f
	}
	return Stopped(f, "None in the last "+words.Span(lately)+".")
}

// Stopped rewords a finding whose fault no longer shows, with the fact that says so.
func Stopped(f api.Finding, fact string) api.Finding {
	f.Verdict = "It has ended, or paused. While it lasted: " + f.Verdict
	f.Action = "Nothing is urgent now. If it returns: " + f.Action
	f.Evidence = slices.Concat([]string{fact}, f.Evidence)
	return f
}

// OnBroker spells a selector for one node. Further matchers are PromQL.
func OnBroker(metric string, id int32, matchers ...string) string {
	return metric + "{" + strings.Join(append([]string{fmt.Sprintf(`broker="%d"`, id)}, matchers...), ", ") + "}"
}

// BrokerOf returns the node that a fault names, or nil.
func (e *Evidence) BrokerOf(f Fault) *snapshot.Broker {
	id, err := strconv.ParseInt(f.Label(Broker), 10, 32)
	if err != nil {
		return nil
	}
	return e.Broker(int32(id))
}

// MeteredBrokerOf is nil, too, if the node's MBeans were not read.
func (e *Evidence) MeteredBrokerOf(f Fault) *snapshot.Broker {
	if b := e.BrokerOf(f); b != nil && b.MBeans != nil {
		return b
	}
	return nil
}

// GroupOf returns the group that a fault names, or nil.
func (e *Evidence) GroupOf(f Fault) *snapshot.Group { return e.Group(e.groupID(f.Label(Group))) }

// groupID undoes a label's escapes of invalid bytes.
func (e *Evidence) groupID(label string) string {
	for i := 0; strings.ContainsRune(label, utf8.RuneError) && i < len(e.Groups); i++ {
		if metric.LabelValue(e.Groups[i].ID) == label {
			return e.Groups[i].ID
		}
	}
	return label
}

// Affected lists whom a fault's labels name. by is the rule's, as a group's id may be empty.
func (e *Evidence) Affected(f Fault, by []string) (a api.Affected) {
	for i := range f {
		one := f[i : i+1]
		if broker := one.Label(Broker); broker != "" {
			if id, err := strconv.ParseInt(broker, 10, 32); err == nil {
				a.Brokers = append(a.Brokers, int32(id))
			}
		}
		if topic := one.Label(Topic); topic != "" {
			a.Topics = append(a.Topics, topic)
		}
		if id := one.Label(Group); slices.Contains(by, Group) && !one.Suspected() {
			a.Groups = append(a.Groups, e.groupID(id))
		}
	}
	return a
}

// Watched is how long the cluster has been watched, with any restart that was bridged.
func (e *Evidence) Watched() time.Duration { return e.Time.Sub(e.Since) }

// running is how long this process has watched it.
func (e *Evidence) running() time.Duration { return min(e.Watched(), e.Time.Sub(e.Resumed)) }

// PollGap is the mean time between two polls.
func (e *Evidence) PollGap() time.Duration { return e.running() / time.Duration(max(e.Polls-1, 1)) }

// FromStart reports whether something was there as soon as two polls could show it, so that its true age is unknown.
func (e *Evidence) FromStart(since time.Time) bool {
	return e.Polls <= 2 && e.Resumed.IsZero() || since.Sub(e.Since) <= e.PollGap()*3/2
}

// Ago spells the time since t.
func (e *Evidence) Ago(t time.Time) string { return words.Span(e.Time.Sub(t)) + " ago" }

// Over names the part of a window that was watched.
func (e *Evidence) Over(window time.Duration) string { return words.Span(min(window, e.Watched())) }
