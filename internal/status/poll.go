// Package status turns a poll into the API's types, which the pages render too. What takes a walk over the whole cluster is done once for each poll,
// and only when somebody looks.
package status

import (
	"fmt"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Poll is one poll of a cluster, and what the rules made of it. It is safe for concurrent use.
type Poll struct {
	Config config.Cluster
	// Snapshot has no time before the first poll.
	Snapshot *snapshot.Cluster
	outcome  *alerts.Outcome
	history  *series.Store

	concerns  func() concerns
	groups    func() []*rankedGroup
	topics    func() []*api.Topic
	departed  func() map[string][]*snapshot.Member
	alerts    func() api.List[alerts.Alert]
	charts    map[string]func() map[int32]api.Chart
	incidents incidentLists
}

// NewPoll does no work yet. history must keep what Charted lists.
func NewPoll(cfg config.Cluster, c *snapshot.Cluster, outcome *alerts.Outcome, history *series.Store) *Poll {
	p := &Poll{Config: cfg, Snapshot: c, outcome: outcome, history: history, charts: map[string]func() map[int32]api.Chart{}}
	p.concerns, p.groups, p.topics, p.departed = sync.OnceValue(p.findConcerns), sync.OnceValue(p.rankGroups), sync.OnceValue(p.rankTopics), sync.OnceValue(p.findDeparted)
	p.alerts = sync.OnceValue(func() api.List[alerts.Alert] { return outcome.Alerts().Faults().List() })
	for _, figure := range brokerFigures() {
		p.charts[figure.name] = sync.OnceValue(func() map[int32]api.Chart { return p.chartBrokers(figure) })
	}
	return p
}

// NoPoll stands for the first poll until that has finished.
func NoPoll(cfg config.Cluster, history *series.Store) *Poll {
	return NewPoll(cfg, &snapshot.Cluster{Name: cfg.Name}, &alerts.Outcome{
		Entries: func() []*alerts.Entry { return nil }, Alerts: func() alerts.Alerts { return nil },
	}, history)
}

// Polled is false before the first poll.
func (p *Poll) Polled() bool { return !p.Snapshot.Time.IsZero() }

// Cluster is a cluster as one request sees it.
type Cluster struct {
	*Poll
	Book incident.Book
	Now  time.Time
}

// Age is that of the oldest among some clusters.
func Age(clusters ...Cluster) api.Age {
	const slowPoll = 30 * time.Second
	age := api.Age{AgeSeconds: opt.Of(0.0)}
	for _, c := range clusters {
		if !c.Polled() {
			return api.Age{Stale: true}
		}
		own := c.Now.Sub(c.Snapshot.Time).Truncate(time.Millisecond)
		age.AgeSeconds.V, age.Stale = max(age.AgeSeconds.V, own.Seconds()), age.Stale || own > 3*time.Duration(max(c.Config.PollInterval, c.Config.PollTimeout))+slowPoll
	}
	return age
}

// Missing says why a poll lacks a group, topic or broker.
type Missing struct {
	// Unread is true if it may well exist.
	Unread bool
	Why    string
}

// Blind says why nothing of the cluster is known. It is empty if some broker answered.
func (c Cluster) Blind() string {
	switch {
	case !c.Polled():
		return "the first poll has not finished"
	case c.Snapshot.Up:
		return ""
	case Age(c).Stale:
		return "polls have stopped arriving"
	}
	return "no broker answers"
}

func unread(noun, name, why string) *Missing {
	return &Missing{true, fmt.Sprintf("The %s %s cannot be read now: %s.", noun, words.Name(name), why)}
}

func absent(noun, name, why string) *Missing {
	return &Missing{false, fmt.Sprintf("The last poll did not see the %s %s. %s", noun, words.Name(name), why)}
}

// known turns Kafka's mark for an unknown offset, epoch or leader into ours.
func known[N int32 | int64](n N) opt.Value[N] { return opt.Value[N]{V: n, Known: n != snapshot.None} }
