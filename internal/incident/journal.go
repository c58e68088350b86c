package incident

import (
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// A wave is the alerts of one rule that fire within waveSpan of the first. All but its first fullPerWave are brief.
	waveSpan, fullPerWave = 5 * time.Minute, 100
	// A cluster keeps this many incidents that have ended, and this many of them in full. Those that ended longest ago go first.
	mostEnded, mostEndedInFull = 20_000, 2000
	pageSize                   = 32
)

// Alert is a firing alert at one poll.
type Alert struct {
	ID           string
	Start, Fired time.Time
	// Shows is false while the alert only holds, and Value is then an old one.
	Shows bool
	Value float64
	// Finding is nil unless this poll has explained the alert afresh.
	Finding *api.Finding
	// CausedBy is the id of an alert that mutes this one. It may be empty at later polls.
	CausedBy string
	// Describe is called once. It also returns the alert's values while it was pending.
	Describe func() (Subject, []Span)
}

// Urgency says how soon a change must be stored.
type Urgency uint8

// The urgencies.
const (
	Later Urgency = iota + 1 // a worse value of a brief incident
	Soon                     // a value or a finding
	Now                      // a start, an end, a cause, a culprit or an event
)

// Journal keeps one cluster's incidents. It serves one goroutine.
type Journal struct {
	log       *slog.Logger
	retention time.Duration
	book      Book
	// open holds the places in the book of those that fire, by id.
	open    map[string]int
	waves   map[string]*wave // the latest of each rule
	changed map[string]Urgency
	// page takes the new incidents, and has room for so many more.
	page string
	room int
}

type wave struct {
	id    string
	began time.Time
	size  int
}

// NewJournal returns an empty journal, which logs each start and end.
func NewJournal(retention time.Duration, log *slog.Logger) *Journal {
	return &Journal{log: log, retention: retention, open: map[string]int{}, waves: map[string]*wave{}, changed: map[string]Urgency{}}
}

// Book returns the incidents as they are now.
func (j *Journal) Book() Book { return j.book }

// Observe takes the alerts that fire after a poll. Any other has ended.
func (j *Journal) Observe(c *snapshot.Cluster, interval time.Duration, firing iter.Seq[Alert]) {
	newEvents := c.NewEvents()
	gone := maps.Clone(j.open)
	j.book = slices.Clone(j.book)
	var began, ended []*Incident
	for a := range firing {
		at, known := j.open[a.ID]
		if !known {
			began = append(began, j.begin(a, c, interval))
			continue
		}
		delete(gone, a.ID)
		next := *j.book[at]
		if urgency := next.update(a, c.Time, interval, newEvents); urgency > 0 {
			j.put(at, new(next), urgency)
		}
	}
	for _, at := range slices.Sorted(maps.Values(gone)) {
		next := *j.book[at]
		if next.End = c.Time; !next.Brief {
			next.note(newEvents)
		}
		j.put(at, &next, Now)
		ended = append(ended, &next)
	}
	j.book = append(j.book, began...)
	j.tidy(c.Time)
	logAll(j.log, slog.LevelWarn, "Alert fires", "Alerts fire", began)
	logAll(j.log, slog.LevelInfo, "Alert resolved", "Alerts resolved", ended)
}

func (j *Journal) put(at int, i *Incident, urgency Urgency) {
	j.book[at], j.changed[i.Page] = i, max(j.changed[i.Page], urgency)
}

func (j *Journal) begin(a Alert, c *snapshot.Cluster, interval time.Duration) *Incident {
	subject, past := a.Describe()
	w := j.waves[subject.Name]
	if w == nil || a.Fired.Sub(w.began).Abs() > waveSpan {
		w = &wave{id: a.ID, began: a.Fired}
		j.waves[subject.Name] = w
	}
	if j.room == 0 {
		j.page, j.room = fmt.Sprintf("%013d-%s", c.Time.UnixMilli(), a.ID), pageSize
	}
	w.size, j.room, j.changed[j.page] = w.size+1, j.room-1, Now
	i := &Incident{ID: a.ID, Page: j.page, Wave: w.id, Subject: subject, Start: a.Start, Fired: a.Fired, Worst: a.Value, WorstAt: c.Time, Brief: w.size > fullPerWave}
	if !i.Brief {
		i.Curve = Curve{Start: a.Start, Step: interval}
	}
	for _, span := range past {
		if i.worse(span.Value, i.Worst) {
			i.Worst, i.WorstAt = span.Value, span.From
		}
		if !i.Brief {
			i.Curve = i.Curve.with(Span{span.From.Add(-interval / 2), span.To, span.Value}, i.worse)
		}
	}
	i.update(a, c.Time, interval, c.Events)
	return i
}

// update applies one poll, and returns 0 if that changes nothing.
func (i *Incident) update(a Alert, now time.Time, interval time.Duration, events []snapshot.Event) (urgency Urgency) {
	worst := a.Shows && i.worse(a.Value, i.Worst)
	if worst {
		i.Worst, i.WorstAt, urgency = a.Value, now, Later
	}
	if a.Finding != nil && (!i.Brief || i.AtWorst == nil) {
		if urgency = Soon; i.explain(a.Finding, worst) {
			urgency = Now
		}
	}
	if !i.Brief && a.Shows {
		// Polls are not evenly spaced, so a value reaches back a little, lest a step be missed.
		i.Curve, urgency = i.Curve.with(Span{now.Add(-interval / 2), now, a.Value}, i.worse), max(urgency, Soon)
	}
	if !i.Brief && i.note(events) {
		urgency = Now
	}
	if i.CausedBy == "" && a.CausedBy != "" {
		i.CausedBy, urgency = a.CausedBy, Now
	}
	return urgency
}

// tidy drops what is too old or too much, and finds the open incidents again. The book must not be published yet.
func (j *Journal) tidy(now time.Time) {
	var ended []int
	for at, i := range slices.Backward(j.book) {
		if !i.Open() {
			ended = append(ended, at)
		}
	}
	if len(ended) > mostEndedInFull {
		slices.SortStableFunc(ended, func(a, b int) int { return j.book[b].End.Compare(j.book[a].End) })
	}
	inFull := 0
	for newer, at := range ended {
		i := j.book[at]
		if !i.Brief {
			inFull++
		}
		if now.Sub(i.End) > j.retention || newer >= mostEnded || inFull > mostEndedInFull {
			j.book[at], j.changed[i.Page] = nil, max(j.changed[i.Page], Soon)
		}
	}
	j.book = slices.DeleteFunc(j.book, func(i *Incident) bool { return i == nil })
	clear(j.open)
	for at, i := range j.book {
		if i.Open() {
			j.open[i.ID] = at
		}
	}
}

// Merge adds the stored incidents that the journal lacks. An open one goes on if its alert does, and otherwise ends when it was last watched.
func (j *Journal) Merge(pages Pages, lastWatched time.Time, goOn map[string]bool) {
	known := map[string]bool{}
	for _, i := range j.book {
		known[i.ID] = true
	}
	j.book = slices.Clone(j.book)
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		for _, i := range pages[name] {
			if known[i.ID] {
				j.changed[name] = Now
				continue
			}
			if i.Open() && !goOn[i.ID] {
				i.End, i.Interrupted, j.changed[name] = lastWatched, true, Now
			}
			j.book, known[i.ID] = append(j.book, i), true
		}
	}
	slices.SortStableFunc(j.book, func(a, b *Incident) int { return a.Fired.Compare(b.Fired) })
	clear(j.waves)
	for _, i := range j.book {
		if w := j.waves[i.Name]; w == nil || w.id != i.Wave {
			j.waves[i.Name] = &wave{id: i.Wave, began: i.Fired}
		}
		j.waves[i.Name].size++
	}
	j.tidy(time.Now())
}

// Absorb takes the incidents of another journal as they are.
func (j *Journal) Absorb(other *Journal) {
	goOn := map[string]bool{}
	for id := range other.open {
		goOn[id] = true
	}
	other.Touch()
	j.Merge(other.Changes(Later), time.Time{}, goOn)
	j.Touch()
}

// Touch marks every page as changed, for a store that may lack some.
func (j *Journal) Touch() {
	for _, i := range j.book {
		j.changed[i.Page] = Now
	}
}

// Changes returns the pages with a change that is at least this urgent, and takes them for stored.
func (j *Journal) Changes(least Urgency) Pages {
	pages := Pages{}
	for name, urgency := range j.changed {
		if urgency >= least {
			pages[name] = nil
			delete(j.changed, name)
		}
	}
	for _, i := range j.book {
		if page, due := pages[i.Page]; due {
			pages[i.Page] = append(page, i)
		}
	}
	return pages
}
