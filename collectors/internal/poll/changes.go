package poll

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// forgetReadingAfter lets go of the settings of what has been deleted.
const forgetReadingAfter = 24 * time.Hour

// Readings holds Kafka's settings as they were last read, to tell when one changes. It is safe for concurrent use.
type Readings struct {
	mu   sync.Mutex
	last map[resource]saved.Reading
}

type resource struct {
	kind snapshot.EventKind
	name string
}

// NoteSettings makes an event of the settings that differ from the last reading. about gives its kind, and the broker, topic or group.
func (r *Round) NoteSettings(about snapshot.Event, values Settings) {
	if len(values) == 0 {
		return
	}
	noun, name := "topic", about.Topic
	if about.OfGroup() {
		noun, name = "group", about.Group
	} else if about.OfBroker() {
		noun, name = "broker", strconv.Itoa(int(about.Broker))
	}
	before := r.Readings.swap(saved.Reading{Kind: about.Kind, Name: name, At: r.Start, Values: values})
	var changes []string
	for setting, value := range values {
		if former, known := before.Values[setting]; known && former != value {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", setting, words.Name(former), words.Name(value)))
		}
	}
	if slices.Sort(changes); len(changes) > 0 {
		about.Earliest = before.At
		about.Evidence = fmt.Sprintf("The settings of %s %s changed after %s: %s.", noun, words.Name(name), words.Clock(before.At, r.Start), strings.Join(changes, ", "))
		r.Event(about)
	}
}

func (r *Readings) swap(now saved.Reading) (before saved.Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil {
		r.last = map[resource]saved.Reading{}
	}
	key := resource{now.Kind, now.Name}
	before, r.last[key] = r.last[key], now
	return before
}

// Expire runs between polls, as do Save and Restore.
func (r *Readings) Expire(now time.Time) {
	maps.DeleteFunc(r.last, func(_ resource, reading saved.Reading) bool { return now.Sub(reading.At) > forgetReadingAfter })
}

// Save fills in the store's part.
func (r *Readings) Save(s *saved.Settings) { s.Readings = slices.Collect(maps.Values(r.last)) }

// Restore takes it back.
func (r *Readings) Restore(s *saved.Settings) {
	for _, reading := range s.Readings {
		r.swap(reading)
	}
}
