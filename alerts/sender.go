package alerts

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/delivery"
	"github.com/epochwatch/epochwatch/internal/config"
)

// Sender delivers the alerts of every Evaluator to every Alertmanager. A slow one delays neither the others nor a poll.
type Sender struct {
	// Dial replaces the network from the next Reload on, if set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	log      *slog.Logger
	reloaded chan struct{}

	mu       sync.Mutex
	outboxes map[string]*delivery.Outbox // by address; replaced, never changed
	resend   time.Duration
}

// NewSender returns a sender that delivers once Run is called. It works with no Alertmanager, too.
func NewSender(cfg config.Alerting, log *slog.Logger) (*Sender, error) {
	s := &Sender{log: log, reloaded: make(chan struct{}, 1)}
	if err := s.Reload(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Reload applies new settings, or none of them. An Alertmanager that stays keeps its undelivered alerts.
func (s *Sender) Reload(cfg config.Alerting) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	clients := map[string]*delivery.Client{}
	for _, settings := range cfg.Alertmanagers {
		client, err := delivery.NewClient(settings, time.Duration(cfg.SendTimeout))
		if err != nil {
			return err
		}
		if clients[client.Name] != nil {
			return fmt.Errorf("alerting.alertmanagers has %s twice; remove one", client.Name)
		}
		client.Dial, clients[client.Name] = s.Dial, client
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	outboxes := map[string]*delivery.Outbox{}
	for name, client := range clients {
		if outboxes[name] = s.outboxes[name]; outboxes[name] == nil {
			outboxes[name] = delivery.NewOutbox(client, s.log)
		}
		outboxes[name].SetClient(client)
	}
	s.outboxes, s.resend = outboxes, time.Duration(cfg.ResendInterval)
	select {
	case s.reloaded <- struct{}{}:
	default:
	}
	return nil
}

// Run delivers until the context ends. It resolves nothing on the way out, so that a quick restart or a second
// replica keeps a page open; Alertmanager lets the alerts expire otherwise.
func (s *Sender) Run(ctx context.Context) {
	for ctx.Err() == nil {
		var workers sync.WaitGroup
		untilReload, stop := context.WithCancel(ctx)
		select {
		case <-s.reloaded: // the settings read below already include it
		default:
		}
		outboxes, _ := s.settings()
		for _, outbox := range outboxes {
			workers.Go(func() { outbox.Run(untilReload) })
		}
		select {
		case <-s.reloaded:
		case <-ctx.Done():
		}
		stop()
		workers.Wait()
	}
}

func (s *Sender) settings() (outboxes map[string]*delivery.Outbox, resend time.Duration) {
	if s == nil {
		return nil, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outboxes, s.resend
}

func (s *Sender) destinations() (all []destination) {
	outboxes, _ := s.settings()
	for _, name := range slices.Sorted(maps.Keys(outboxes)) {
		all = append(all, destination{name, outboxes[name].Stats()})
	}
	return all
}

// owes reports whether some Alertmanager has yet to take this very message.
func (s *Sender) owes(a *delivery.Alert) bool {
	outboxes, _ := s.settings()
	for _, outbox := range outboxes {
		if outbox.Holds(a) {
			return true
		}
	}
	return false
}
