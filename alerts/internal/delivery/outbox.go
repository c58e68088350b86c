// Package delivery gets alerts to one Alertmanager, through outages.
package delivery

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/internal/opt"
)

const (
	batchSize    = 256
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// Alert is one state of an alert.
type Alert struct {
	// Key is the same for every state.
	Key labels.Labels
	// Expires is when delivery stops being worth trying.
	Expires time.Time
	// Spell is called for each request, from the outbox's goroutine. So a wave's texts neither delay a poll nor fill the memory.
	Spell func() Posted
}

// Posted is an alert as Alertmanager's API takes it. It is resolved once EndsAt has passed.
type Posted struct {
	Labels       map[string]string `json:"labels"`
	Annotations  Annotations       `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// Annotations is an alert's texts and links.
type Annotations struct {
	Summary     string `json:"summary,omitempty"`
	Description string `json:"description,omitempty"`
	Verdict     string `json:"verdict,omitempty"`
	Action      string `json:"action,omitempty"`
	Culprit     string `json:"culprit,omitempty"`
	RunbookURL  string `json:"runbook_url,omitempty"`
	FindingURL  string `json:"finding_url,omitempty"`
	IncidentURL string `json:"incident_url,omitempty"`
}

// Stats counts what an outbox did.
type Stats struct {
	Sent, Errors, Dropped, Waiting int
	// Up is unknown before the first request.
	Up opt.Value[bool]
	// Failure says why the last request failed, if it did.
	Failure string
}

// Outbox holds the latest undelivered state of each alert. Unlike a queue, it does not grow during an outage,
// and afterwards delivers no news that has since been overtaken.
type Outbox struct {
	log  *slog.Logger
	wake chan struct{}

	mu      sync.Mutex
	client  *Client
	waiting map[labels.Labels]*Alert
	stats   Stats
}

// NewOutbox returns an outbox that delivers once Run is called.
func NewOutbox(client *Client, log *slog.Logger) *Outbox {
	return &Outbox{
		log: log.With("alertmanager", client.Name), wake: make(chan struct{}, 1),
		client: client, waiting: map[labels.Labels]*Alert{},
	}
}

// SetClient swaps the credentials and keeps what is waiting.
func (o *Outbox) SetClient(client *Client) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.client = client
}

// Put never waits for the network. The alerts must not change afterwards.
func (o *Outbox) Put(alerts []*Alert) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, a := range alerts {
		o.waiting[a.Key] = a
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// Holds reports whether this very state of an alert is still to be delivered.
func (o *Outbox) Holds(a *Alert) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.waiting[a.Key] == a
}

// Stats returns the counts so far.
func (o *Outbox) Stats() Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	stats := o.stats
	stats.Waiting = len(o.waiting)
	return stats
}

// Run delivers until the context ends.
func (o *Outbox) Run(ctx context.Context) {
	backoff := firstBackoff
	for ctx.Err() == nil {
		client, batch := o.take()
		if len(batch) == 0 {
			select {
			case <-o.wake:
			case <-ctx.Done():
			}
			continue
		}
		err := client.post(ctx, batch)
		if ctx.Err() != nil {
			return
		}
		o.settle(batch, err)
		if err == nil {
			backoff = firstBackoff
			continue
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

// take drops what has expired and picks a batch, which stays in the outbox until it is settled.
func (o *Outbox) take() (*Client, []*Alert) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var batch []*Alert
	now := time.Now()
	for key, a := range o.waiting {
		switch {
		case now.After(a.Expires):
			delete(o.waiting, key)
			o.stats.Dropped++
		case len(batch) < batchSize:
			batch = append(batch, a)
		case o.stats.Up.V: // the rest will soon have their turn
			return o.client, batch
		}
	}
	return o.client, batch
}

func (o *Outbox) settle(batch []*Alert, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wasUp, known := o.stats.Up.Get()
	o.stats.Up, o.stats.Failure = opt.Of(err == nil), ""
	if err == nil {
		if known && !wasUp {
			o.log.Info("Alertmanager accepts alerts again")
		}
		o.stats.Sent += len(batch)
		o.remove(batch)
		return
	}
	o.stats.Errors++
	o.stats.Failure = err.Error()
	if wasUp || !known {
		o.log.Error("Cannot deliver alerts; retrying", "err", err)
	}
	// Alertmanager keeps the valid alerts of a batch that it calls bad, and would refuse the rest for ever.
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.code == http.StatusBadRequest {
		o.stats.Dropped += len(batch)
		o.remove(batch)
	}
}

// remove leaves alone an alert whose newer state arrived while the batch was on its way.
func (o *Outbox) remove(batch []*Alert) {
	for _, a := range batch {
		if o.waiting[a.Key] == a {
			delete(o.waiting, a.Key)
		}
	}
}
