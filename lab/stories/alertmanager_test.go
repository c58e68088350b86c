package stories

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// notice is one alert at an Alertmanager, from its arrival until it is resolved or expires.
type notice struct {
	labels map[string]string
	// first holds the annotations as they were when it arrived, and annotations as they are.
	first, annotations map[string]string
	from, until        time.Time
	// renewed is when it was last sent.
	renewed time.Time
}

// name is the severity, the alert's name and whom it is about.
func (n *notice) name() string {
	var parts []string
	for _, label := range []string{"severity", "alertname", "consumergroup", "topic", "broker", "collector", "team"} {
		parts = append(parts, n.labels[label])
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (n *notice) open() bool { return n.until.After(time.Now()) }

// alertmanager records what it is sent, before any muting.
type alertmanager struct {
	mu      sync.Mutex
	notices []*notice
	// refusal is the status of every reply, if it is not 0.
	refusal int
	away    bool
}

func (a *alertmanager) change(happen func(*alertmanager)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	happen(a)
}

func (a *alertmanager) reachable() (yes bool) {
	a.change(func(a *alertmanager) { yes = !a.away })
	return yes
}

// postedAlert is an item of Alertmanager's v2 API.
type postedAlert struct {
	Labels, Annotations map[string]string
	EndsAt              time.Time
}

func (a *alertmanager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var posted []postedAlert
	if err := json.NewDecoder(r.Body).Decode(&posted); err != nil {
		panic(err)
	}
	a.change(func(a *alertmanager) {
		if a.refusal != 0 {
			w.WriteHeader(a.refusal)
			return
		}
		for _, alert := range posted {
			a.take(alert)
		}
	})
}

func (a *alertmanager) take(alert postedAlert) {
	i := slices.IndexFunc(a.notices, func(n *notice) bool { return n.open() && maps.Equal(n.labels, alert.Labels) })
	switch {
	case i >= 0:
		a.notices[i].until, a.notices[i].renewed, a.notices[i].annotations = alert.EndsAt, time.Now(), alert.Annotations
	case alert.EndsAt.After(time.Now()):
		a.notices = append(a.notices, &notice{alert.Labels, alert.Annotations, alert.Annotations, time.Now(), alert.EndsAt, time.Now()})
	}
}
