package incident

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const interval = 15 * time.Second

type watched struct {
	*Journal
	poll snapshot.Cluster
}

func watch(retention time.Duration) *watched {
	return &watched{NewJournal(retention, slog.New(slog.DiscardHandler)), snapshot.Cluster{Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}}
}

func (w *watched) fire(group string, lowIsBad bool) Alert {
	return Alert{ID: NewID(group, w.poll.Time), Start: w.poll.Time, Fired: w.poll.Time, Shows: true, Describe: func() (Subject, []Span) {
		return Subject{Name: "Lag", LowIsBad: lowIsBad, Affected: api.Affected{Groups: []string{group}}}, nil
	}}
}

func (w *watched) observe(alerts ...Alert) {
	w.Observe(&w.poll, interval, slices.Values(alerts))
	w.poll.Time = w.poll.Time.Add(interval)
}

func TestALongIncidentKeepsItsWorstWithinBounds(t *testing.T) {
	for lowIsBad, worst := range map[bool]float64{false: 900, true: 1} {
		w := watch(time.Hour)
		a := w.fire("shop", lowIsBad)
		var early Book
		for poll := range 5000 {
			a.Shows, a.Value = poll < 3000 || poll >= 4000, 50
			if poll == 1234 {
				a.Value, early = worst, w.Book()
			}
			a.Finding = &api.Finding{Summary: fmt.Sprint("poll ", poll)}
			w.poll.Events = []snapshot.Event{{Time: w.poll.Time, Kind: snapshot.Join, Group: "shop", Evidence: fmt.Sprint(poll)}, {Time: w.poll.Time, Kind: snapshot.Join, Group: "other"}}
			w.observe(a)
		}
		d, _ := w.Book().Detail("", a.ID)
		if d.WorstValue != worst || d.FindingAtWorst.Summary != "poll 1234" || d.FindingAtEnd.Summary != "poll 4999" {
			t.Errorf("got %+v, %+v and %+v", d.Incident, d.FindingAtWorst, d.FindingAtEnd)
		}
		peak := slices.IndexFunc(d.Values, func(v api.Value) bool { return v.Value == worst })
		if steps := len(w.Book()[0].Curve.Values); steps > mostSteps || len(d.Values) > steps*5/6 || peak < 0 || d.WorstAt.Sub(d.Values[peak].Time).Seconds() > d.StepSeconds {
			t.Errorf("of %d steps %d have a value, and the peak is at %d", steps, len(d.Values), peak)
		}
		if len(d.Events) != eventsPerKind || d.EventsOmitted != 5000-eventsPerKind || d.Events[0].Evidence != "0" || d.Events[eventsPerKind-1].Evidence != "4999" {
			t.Errorf("got %d omitted, and %+v", d.EventsOmitted, d.Events)
		}
		if old := early[0]; old.Worst != 50 || slices.Contains(old.Curve.Values, worst) || old.Events[eventsPerKind-1].Evidence != "1233" {
			t.Error("a published incident has changed")
		}
	}
}

func TestThousandsAreOneRow(t *testing.T) {
	w := watch(time.Hour)
	var alerts []Alert
	for n := range 3000 {
		if alerts = append(alerts, w.fire(fmt.Sprint("group-", n), false)); n%500 == 499 {
			w.observe(alerts...)
		}
	}
	w.observe(alerts[1:]...)
	if rows := w.Book().Rows("", Filter{}); len(rows) != 1 || rows[0].Public().Count != 3000 || rows[0].Public().State != api.Firing || len(rows[0].Public().Affected.Groups) != mostNamed {
		t.Errorf("got %d rows, the first %+v", len(rows), rows[0])
	}
	if rows := w.Book().Rows("", Filter{Group: opt.Of("group-2999")}); len(rows) != 1 || rows[0].Public().ID != alerts[2999].ID {
		t.Errorf("its last group has %+v", rows)
	}
}

func TestOnlyEndedIncidentsExpire(t *testing.T) {
	w := watch(time.Hour)
	open := w.fire("open", false)
	w.observe(open, w.fire("ended", false))
	w.observe(open)
	w.Changes(Later)
	w.poll.Time = w.poll.Time.Add(time.Hour)
	w.observe(open)
	if page := w.Changes(Soon)[w.Book()[0].Page]; len(w.Book()) != 1 || len(page) != 1 || page[0].ID != open.ID {
		t.Errorf("the book has %d, and the store gets %+v", len(w.Book()), page)
	}
}

func TestAReplicasLinkFindsTheSameIncident(t *testing.T) {
	w := watch(time.Hour)
	a := w.fire("shop", false)
	w.observe(a)
	w.observe()
	for id, want := range map[string]bool{NewID("shop", a.Fired.Add(-5*time.Second)): true, NewID("shop", a.Fired.Add(time.Hour)): false, NewID("other", a.Fired): false, "": false} {
		if _, found := w.Book().Detail("", id); found != want {
			t.Errorf("%q is found: %t", id, found)
		}
	}
}

func TestALongIncidentOutlastsTheManyThatEndedBeforeIt(t *testing.T) {
	w := watch(30 * 24 * time.Hour)
	long := w.fire("long", false)
	for range mostEndedInFull + 1 {
		w.observe(long, w.fire("short", false))
	}
	w.observe(long)
	if w.observe(); len(w.Book()) != mostEndedInFull || w.Book()[0].ID != long.ID {
		t.Errorf("the book has %d, the first of them %+v", len(w.Book()), w.Book()[0].Affected)
	}
}
