// Package incident keeps the life of each alert that fires, with its explanation and the events around it.
package incident

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// lookBack is how long before its start an incident's events begin.
	lookBack = 15 * time.Minute
	// replicasApart is how much sooner or later another epochwatch may see the same thing.
	replicasApart = time.Minute
	// eventsPerKind bounds an incident's events. The first and the last of each kind stay.
	eventsPerKind = 20
	// mostNamed bounds each list of names in an incident, and its culprits.
	mostNamed = 100
)

// Incident is one alert from its firing to its end. One that a Book holds never changes. Its fields are part of the store's format.
type Incident struct {
	ID string
	// Page names the record that stores it. Wave is the id of the first of those that fired with it.
	Page, Wave string
	CausedBy   string
	Subject
	Start, Fired, End time.Time
	Interrupted       bool
	Worst             float64
	WorstAt           time.Time
	AtWorst, AtEnd    *api.Finding
	Culprits          []api.Culprit
	// Brief marks one of so many that it keeps no events, no curve, and only its first finding.
	Brief         bool
	Events        []snapshot.Event
	EventsOmitted int
	Curve         Curve
}

// Subject is what an alert is about.
type Subject struct {
	Name     string
	Severity api.Severity
	Team     string
	Labels   map[string]string
	Affected api.Affected
	// Headline is the rule's summary, and Description the alert's own.
	Headline, Description string
	// Unit is empty where the value says nothing. LowIsBad marks a rule that fires below its threshold.
	Unit     string
	LowIsBad bool
}

// Pages holds incidents by their Page.
type Pages map[string][]*Incident

// NewID names the incident of an alert. key is the same whenever and wherever that alert fires.
func NewID(key string, fired time.Time) string {
	return fmt.Sprintf("%08x-%s", crc32.ChecksumIEEE([]byte(key)), strconv.FormatInt(fired.UnixMilli(), 36))
}

// sameAlert reports whether another epochwatch may have given this incident that id.
func (i *Incident) sameAlert(id string) bool {
	alert, stamp, _ := strings.Cut(id, "-")
	millis, err := strconv.ParseInt(stamp, 36, 64)
	fired := time.UnixMilli(millis)
	return err == nil && strings.HasPrefix(i.ID, alert+"-") && !fired.Before(i.Start.Add(-replicasApart)) && (i.Open() || !fired.After(i.End.Add(replicasApart)))
}

// Open reports whether the alert still fires.
func (i *Incident) Open() bool { return i.End.IsZero() }

func (s *Subject) worse(value, than float64) bool {
	return s.LowIsBad && value < than || !s.LowIsBad && value > than
}

// explain takes the latest finding, and reports whether it names a new culprit.
func (i *Incident) explain(finding *api.Finding, atWorst bool) (news bool) {
	kept, named := *finding, &i.Affected
	kept.Affected = fewOf(finding.Affected)
	if i.AtWorst == nil {
		// A finding may cover several alerts, so it adds only the kinds of name that the labels lack.
		*named = api.Affected{Brokers: orElse(named.Brokers, kept.Affected.Brokers), Groups: orElse(named.Groups, kept.Affected.Groups), Topics: orElse(named.Topics, kept.Affected.Topics)}
	}
	if i.Brief {
		kept.Affected, kept.More = *named, nil
	} else {
		i.AtEnd = &kept
	}
	if atWorst || i.AtWorst == nil {
		i.AtWorst = &kept
	}
	before := len(i.Culprits)
	i.Culprits = withMore(i.Culprits, finding.Culprits)
	return news || len(i.Culprits) > before
}

// withMore adds those that are not named yet, up to the bound. It never writes into named, which a Book may hold.
func withMore[T comparable](named, more []T) []T {
	named = slices.Clip(named)
	for _, name := range more {
		if len(named) < mostNamed && !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	return named
}

func few[T any](names []T) []T { return append([]T{}, names[:min(len(names), mostNamed)]...) }

func fewOf(a api.Affected) api.Affected {
	return api.Affected{Brokers: few(a.Brokers), Groups: few(a.Groups), Topics: few(a.Topics)}
}

func orElse[T any](names, others []T) []T {
	if len(names) > 0 {
		return names
	}
	return others
}

// concerns takes what befell the brokers or the cluster, and the events of the incident's own groups and topics.
// One that names neither takes those of every topic.
func (i *Incident) concerns(e *snapshot.Event) bool {
	named := &i.Affected
	switch {
	case e.OfGroup():
		return slices.Contains(named.Groups, e.Group)
	case e.Topic != "":
		return slices.Contains(named.Topics, e.Topic) || len(named.Topics) == 0 && len(named.Groups) == 0
	}
	return true
}

// note adds the events that concern the incident, and reports whether there were any.
func (i *Incident) note(events []snapshot.Event) (noted bool) {
	for n := range events {
		e := &events[n]
		if e.Time.Before(i.Start.Add(-lookBack)) || !i.concerns(e) {
			continue
		}
		if !noted {
			i.Events, noted = slices.Clone(i.Events), true
		}
		var alike []int
		for at := range i.Events {
			if i.Events[at].Kind == e.Kind {
				alike = append(alike, at)
			}
		}
		if len(alike) >= eventsPerKind {
			middle := alike[eventsPerKind/2]
			i.Events, i.EventsOmitted = slices.Delete(i.Events, middle, middle+1), i.EventsOmitted+1
		}
		i.Events = append(i.Events, *e)
	}
	return noted
}
