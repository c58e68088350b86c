package status

import (
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Report adds to the cluster's findings what only the clock can tell: that there is no data, or none that is current.
func (c Cluster) Report() api.Report {
	if !c.Polled() {
		return api.Report{NotSeen: []api.Unseen{{Cluster: c.Config.Name, What: "everything", Why: c.Blind()}}}
	}
	report := c.outcome.Report
	if age := Age(c); age.Stale {
		report.NotSeen = slices.Concat([]api.Unseen{{
			Cluster: c.Config.Name,
			What:    "the present state",
			Why:     "the last poll was " + words.Seconds(age.AgeSeconds.V) + " ago",
			Fix:     "check epochwatch's log and its CPU limit",
		}}, report.NotSeen)
	}
	return report
}

// Summary is the verdict on the cluster, with its totals.
func (c Cluster) Summary() api.Cluster {
	snap, controller := c.Snapshot, &c.Snapshot.Controller
	summary := api.Cluster{
		Name: c.Config.Name, ClusterID: snap.ID, PolledAt: api.Stamp(snap.Time), WatchedSince: api.Stamp(snap.Since), Age: Age(c),
		Controller: api.Controller{Mode: string(controller.Mode), Elected: controller.Elected, ID: controller.ID, Epoch: controller.Epoch},
		Sources:    api.ListOf(snap.Sources, source).All(), Clients: api.ListOf(snap.Clients, client).All(),
	}
	// Collectors and brokers finish in any order, and must not swap places at each refresh.
	slices.SortFunc(summary.Sources, func(a, b api.Source) int { return strings.Compare(a.Name, b.Name) })
	summary.Health, summary.Headline = c.headline()
	for i := range snap.Brokers {
		if b := &snap.Brokers[i]; !b.ControllerOnly {
			if summary.BrokerCount++; b.Up {
				summary.BrokersUp++
			}
		}
	}
	if snap.TopicsRead() {
		var partitions, offline, short int
		for _, t := range c.topics() {
			partitions, offline, short = partitions+t.PartitionCount, offline+t.Offline.V, short+t.UnderReplicated.V
		}
		summary.TopicCount, summary.PartitionCount = opt.Of(len(snap.Topics)), opt.Of(partitions)
		summary.Offline, summary.UnderReplicated = c.faultyPartitions(offline), c.faultyPartitions(short)
	}
	return summary
}

// headline is green only when the data is current, nothing is wrong and nothing went unseen.
func (c Cluster) headline() (api.Tone, string) {
	switch count := c.concerns().count; {
	case count.worst >= api.ToneWarning:
		return count.worst, count.String()
	case !c.Polled():
		return api.ToneUnknown, "Waiting for the first poll"
	case Age(c).Stale:
		return api.ToneUnknown, "No current data"
	case !c.Snapshot.Up:
		return api.ToneUnknown, "No broker answered"
	case len(c.Report().NotSeen) > 0:
		return api.ToneUnknown, "No problem in what could be seen"
	}
	return api.ToneGood, "No problem found"
}

// problems counts the findings above info. Every alert has one.
type problems struct {
	worst                       api.Tone
	critical, warnings, pending int
}

func (p *problems) add(tone api.Tone, state api.State) {
	switch p.worst = max(p.worst, tone); {
	case tone < api.ToneWarning:
	case state == api.Pending:
		p.pending++
	case tone == api.ToneCritical:
		p.critical++
	default:
		p.warnings++
	}
}

func (p problems) String() string {
	var parts []string
	add := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, words.Count(n, noun))
		}
	}
	add(p.critical, "critical finding")
	add(p.warnings, "warning")
	add(p.pending, "pending finding")
	return strings.Join(parts, ", ")
}

func source(s snapshot.Source) api.Source {
	unread := api.ListOf(slices.Concat(s.Problems, s.Omissions), snapshot.Gap.Public).All()
	slices.SortFunc(unread, func(a, b api.Unseen) int { return strings.Compare(a.What, b.What) })
	return api.Source{Name: s.Name, DurationSeconds: s.Duration.Seconds(), Unread: unread}
}

func client(c snapshot.Client) api.Client {
	public := api.Client{Target: c.Target, Up: c.Up, Consumers: []api.Consumer{}}
	for _, consumer := range c.Consumers {
		public.Consumers = append(public.Consumers, api.Consumer{ClientID: consumer.ClientID, HeartbeatAgeSeconds: consumer.LastHeartbeatAge, PollAgeSeconds: consumer.LastPollAge})
	}
	return public
}
