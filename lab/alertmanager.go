package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// AlertmanagerOptions describes an Alertmanager.
type AlertmanagerOptions struct {
	// WebhookURL receives every alert at once, each on its own, and its resolution.
	WebhookURL string
	// Config, if set, is the whole alertmanager.yml, and WebhookURL is ignored.
	Config string
	// Addr is the loopback address to listen on. By default a free one is taken.
	Addr     string
	Args     []string
	Progress io.Writer
}

// Alertmanager is a real Alertmanager on a loopback port.
type Alertmanager struct{ *server }

// StartAlertmanager starts Alertmanager and waits until it serves.
func StartAlertmanager(ctx context.Context, o AlertmanagerOptions) (*Alertmanager, error) {
	if o.Config == "" {
		o.Config = fmt.Sprintf(`route: {receiver: webhook, group_by: ["..."], group_wait: 0s, group_interval: 1s, repeat_interval: 1h}
receivers: [{name: webhook, webhook_configs: [{url: %q, send_resolved: true}]}]
`, o.WebhookURL)
	}
	// An empty address turns off the gossip listener, which would bind every interface.
	s, err := startServer(ctx, o.Progress, "alertmanager", o.Addr, o.Config, append([]string{"--cluster.listen-address="}, o.Args...))
	if err != nil {
		return nil, err
	}
	return &Alertmanager{s}, nil
}

// Notification is one alert as a receiver got it.
type Notification struct {
	// Path is the part of the receiver's URL after the host, which tells routes apart.
	Path string `json:"-"`
	// Status is "firing" or "resolved".
	Status      string            `json:"status"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// Webhook is an Alertmanager receiver on loopback that records what it is sent, on any path.
type Webhook struct {
	URL string

	server   *httptest.Server
	mu       sync.Mutex
	received []Notification
}

// StartWebhook starts a receiver.
func StartWebhook() *Webhook {
	w := &Webhook{}
	w.server = httptest.NewServer(http.HandlerFunc(w.record))
	w.URL = w.server.URL
	return w
}

func (w *Webhook) record(response http.ResponseWriter, request *http.Request) {
	var message struct {
		Alerts []Notification `json:"alerts"`
	}
	if err := json.NewDecoder(request.Body).Decode(&message); err != nil {
		http.Error(response, err.Error(), http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, alert := range message.Alerts {
		alert.Path = request.URL.Path
		w.received = append(w.received, alert)
	}
}

// Received returns every notification so far, oldest first.
func (w *Webhook) Received() []Notification {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.received)
}

// Find returns the notifications of one alert that have the given status.
func (w *Webhook) Find(alertname, status string) []Notification {
	return slices.DeleteFunc(w.Received(), func(n Notification) bool {
		return n.Labels["alertname"] != alertname || n.Status != status
	})
}

// Close stops the receiver.
func (w *Webhook) Close() { w.server.Close() }
