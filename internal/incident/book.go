package incident

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

// mostApart is how many incidents of one wave get a row each, and of one rule a log line each.
const mostApart = 5

// longestChain is more than the causes that can stand above an incident.
const longestChain = 10

// Book is a cluster's incidents in the order in which they fired. It never changes.
type Book []*Incident

// Filter picks incidents, findings or events. What is not set picks all.
type Filter struct {
	Alert string
	// Wave also keeps the incidents from being folded.
	Wave         string
	Group, Topic opt.Value[string]
	Broker       opt.Value[int32]
}

func (f Filter) picks(i *Incident) bool {
	return (f.Alert == "" || f.Alert == i.Name) && (f.Wave == "" || f.Wave == i.Wave) && f.Names(i.Affected)
}

// Names reports whether the filter's group, topic and broker are all among some.
func (f Filter) Names(among api.Affected) bool {
	names := func(ids []string, wanted opt.Value[string]) bool {
		return !wanted.Known || slices.ContainsFunc(ids, func(id string) bool { return metric.Links(wanted.V, id) })
	}
	return names(among.Groups, f.Group) && names(among.Topics, f.Topic) && (!f.Broker.Known || slices.Contains(among.Brokers, f.Broker.V))
}

// Row is one incident, or many of one wave, with those that they explain.
type Row struct {
	cluster             string
	together, explained []*Incident
	once                sync.Once
	public              *api.Incident
	// open is 1 if any of them still fires.
	open, severity int
	fired          int64
}

// Rows lists what the filter picks. An incident stands under its first cause, if that was picked too.
func (b Book) Rows(cluster string, f Filter) (rows []*Row) {
	picked := slices.DeleteFunc(slices.Clone(b), func(i *Incident) bool { return !f.picks(i) })
	roots, symptoms := picked.byCause()
	for _, together := range fold(roots, f.Wave != "") {
		row := &Row{cluster: cluster, together: together, fired: together[0].Fired.UnixMilli()}
		for _, i := range together {
			row.explained, row.severity = append(row.explained, symptoms[i]...), max(row.severity, i.Severity.Rank())
		}
		if slices.ContainsFunc(together, (*Incident).Open) || slices.ContainsFunc(row.explained, (*Incident).Open) {
			row.open = 1
		}
		rows = append(rows, row)
	}
	return rows
}

// Public is the row as the API gives it.
func (r *Row) Public() api.Incident {
	r.once.Do(func() { r.public = new(rowOf(r.cluster, r.together, r.explained)) })
	return *r.public
}

// Compare orders rows: what still fires, itself or below it, and then the newest. Rows that it finds equal must keep their order.
func Compare(a, b *Row) int {
	return cmp.Or(b.open-a.open, cmp.Compare(b.fired, a.fired), b.severity-a.severity)
}

// byCause returns the incidents whose cause is not in the book, and under each those that go back to it.
func (b Book) byCause() (roots []*Incident, symptoms map[*Incident][]*Incident) {
	byID := make(map[string]*Incident, len(b))
	for _, i := range b {
		byID[i.ID] = i
	}
	symptoms = map[*Incident][]*Incident{}
	for _, i := range b {
		root := i
		for depth := 0; byID[root.CausedBy] != nil; depth++ {
			if root = byID[root.CausedBy]; depth == longestChain { // they explain each other
				root = i
				break
			}
		}
		if root == i {
			roots = append(roots, i)
		} else {
			symptoms[root] = append(symptoms[root], i)
		}
	}
	return roots, symptoms
}

// fold returns the incidents of each row.
func fold(incidents []*Incident, never bool) (rows [][]*Incident) {
	for _, wave := range groupBy(incidents, func(i *Incident) string { return i.Wave }) {
		if len(wave) > mostApart && !never {
			rows = append(rows, wave)
		} else {
			rows = slices.AppendSeq(rows, slices.Chunk(wave, 1))
		}
	}
	return rows
}

func groupBy(incidents []*Incident, key func(*Incident) string) (groups [][]*Incident) {
	places := map[string]int{}
	for _, i := range incidents {
		at, known := places[key(i)]
		if !known {
			at, places[key(i)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], i)
	}
	return groups
}

func rowOf(cluster string, together, explained []*Incident) api.Incident {
	first := together[0]
	row := api.Incident{
		ID: first.ID, Count: len(together), Wave: first.Wave, Name: first.Name, Severity: first.Severity, State: api.Resolved, Cluster: cluster, Team: first.Team,
		Summary: words.Inert(first.Description), Start: api.Stamp(first.Start), Fired: api.Stamp(first.Fired), WorstValue: first.Worst, Unit: first.Unit,
		Affected: affectedBy(together), Culprits: []api.Culprit{}, CausedBy: first.CausedBy,
	}
	for _, i := range together {
		join(&row, i)
	}
	if row.State == api.Firing {
		row.End, row.Interrupted = time.Time{}, false
	}
	if row.Count > 1 {
		row.Summary = fmt.Sprintf("%d alerts: %s", row.Count, first.Headline)
	}
	for _, symptoms := range fold(explained, false) {
		row.Explains = append(row.Explains, rowOf(cluster, symptoms, nil))
	}
	return row
}

// join makes a row cover one more incident.
func join(row *api.Incident, i *Incident) {
	if i.Open() {
		row.State = api.Firing
	}
	if i.Start.Before(row.Start) {
		row.Start = api.Stamp(i.Start)
	}
	if i.End.After(row.End) {
		row.End, row.Interrupted = api.Stamp(i.End), i.Interrupted
	}
	if i.worse(i.Worst, row.WorstValue) {
		row.WorstValue = i.Worst
	}
	if i.Severity.Rank() > row.Severity.Rank() {
		row.Severity = i.Severity
	}
	if i.Team != row.Team {
		row.Team = ""
	}
	row.Culprits = withMore(row.Culprits, i.Culprits)
}

// affectedBy names the first of each kind.
func affectedBy(incidents []*Incident) (all api.Affected) {
	for _, i := range incidents {
		all = api.Affected{Brokers: withMore(all.Brokers, i.Affected.Brokers), Groups: withMore(all.Groups, i.Affected.Groups), Topics: withMore(all.Topics, i.Affected.Topics)}
	}
	return api.Affected{Brokers: words.Distinct(all.Brokers), Groups: words.Distinct(all.Groups), Topics: words.Distinct(all.Topics)}
}

// Detail returns one incident in full. It also answers to the id that a replica has given the same incident.
func (b Book) Detail(cluster, id string) (detail api.IncidentDetail, found bool) {
	at := slices.IndexFunc(b, func(i *Incident) bool { return i.ID == id })
	if at < 0 {
		if at = slices.IndexFunc(b, func(i *Incident) bool { return i.sameAlert(id) }); at < 0 {
			return detail, false
		}
	}
	i, alone := b[at], *b[at]
	alone.CausedBy = ""
	_, symptoms := slices.Replace(slices.Clone(b), at, at+1, &alone).byCause()
	detail = api.IncidentDetail{
		Incident: rowOf(cluster, b[at:at+1], symptoms[&alone]), Labels: i.Labels, WorstAt: api.Stamp(i.WorstAt), FindingAtWorst: whole(i.AtWorst), FindingAtEnd: whole(i.AtEnd),
		Brief: i.Brief, Events: []api.Event{}, EventsOmitted: i.EventsOmitted, Values: []api.Value{}, StepSeconds: i.Curve.Step.Seconds(),
	}
	for _, other := range b {
		if other.Wave == i.Wave {
			detail.Together++
		}
	}
	for n := range i.Events {
		detail.Events = append(detail.Events, i.Events[n].Public(cluster))
	}
	for step, value := range i.Curve.Values {
		if !math.IsNaN(value) {
			detail.Values = append(detail.Values, api.Value{Time: api.Stamp(i.Curve.Start.Add(time.Duration(step) * i.Curve.Step)), Value: value})
		}
	}
	return detail, true
}

// whole keeps the promise that a finding's lists are never nil, which the store does not.
func whole(stored *api.Finding) *api.Finding {
	if stored == nil {
		return nil
	}
	f := *stored
	f.Evidence, f.Culprits = append([]string{}, f.Evidence...), few(f.Culprits)
	f.Affected = fewOf(f.Affected)
	return &f
}
