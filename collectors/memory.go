package collectors

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/internal/topology"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// memory is what a poller has learnt, which a reload hands on.
type memory struct {
	since, resumed time.Time
	polls          int64
	topology       *topology.Tracker
	subjects       []poll.Subject
	readings       poll.Readings
	topicSettings  poll.TopicSettings
	timeline       eventLog
	notes          noteLog
}

func (p *Poller) newMemory() *memory {
	return &memory{
		topology: topology.New(p.dialer, p.cfg), subjects: subjects(), topicSettings: poll.TopicSettings{},
		notes: noteLog{logger: cmp.Or(p.options.Logger, slog.New(slog.DiscardHandler))},
	}
}

// TakeOver makes a new poller go on from a former one, with every clock and counter. The former must not be used again.
func (p *Poller) TakeOver(former *Poller) {
	former.jvms.close()
	p.memory = former.memory
	p.topology.Reconfigure(p.dialer, p.cfg)
}

// Forget starts afresh, for servers that have turned out to be another cluster.
func (p *Poller) Forget() {
	p.topology.Close()
	p.closeSubjects()
	p.memory = p.newMemory()
}

// Save fills in the parts that s has, which must include Head and Latest. The timeline is in the snapshot.
func (p *Poller) Save(s *saved.Cluster) {
	p.topology.Save(s.Latest)
	if s.Settings != nil {
		p.readings.Save(s.Settings)
	}
	for _, subject := range p.subjects {
		if subject.Save != nil {
			subject.Save(s)
		}
	}
}

// Restore goes on from a whole stored state. It must come before the first poll.
func (p *Poller) Restore(s *saved.Cluster) {
	now := p.options.Now()
	p.since = s.Head.Since
	p.topology.Restore(s, now)
	p.readings.Restore(s.Settings)
	p.timeline.extend(s.Events.List)
	later := slices.Clone(s.NewEvents.List)
	if whole := s.Events.List; len(whole) > 0 {
		later = slices.DeleteFunc(later, func(e snapshot.Event) bool { return !e.Time.After(whole[len(whole)-1].Time) })
	}
	p.timeline.extend(later)
	for _, subject := range p.subjects {
		if subject.Restore != nil {
			subject.Restore(s, now)
		}
	}
}
