package config

import (
	"strings"
	"time"
)

// Routing fills in the generated Alertmanager configuration. A receiver without a webhook notifies nobody.
type Routing struct {
	Webhooks            `yaml:",inline"`
	WatchdogWebhook     string   `yaml:"watchdog_webhook"`
	WatchdogWebhookFile string   `yaml:"watchdog_webhook_file"`
	GroupWait           Duration `yaml:"group_wait"`
	GroupInterval       Duration `yaml:"group_interval"`
}

// Webhooks are where pages and tickets go.
type Webhooks struct {
	PageWebhook       string `yaml:"page_webhook"`
	PageWebhookFile   string `yaml:"page_webhook_file"`
	TicketWebhook     string `yaml:"ticket_webhook"`
	TicketWebhookFile string `yaml:"ticket_webhook_file"`
}

// Webhook is an address, which is often a token, or the file from which Alertmanager reads it.
type Webhook struct{ URL, File string }

// Given reports whether there is a webhook.
func (w Webhook) Given() bool { return w != Webhook{} }

// Page is where critical alerts go.
func (w Webhooks) Page() Webhook { return Webhook{w.PageWebhook, w.PageWebhookFile} }

// Ticket is where warnings go.
func (w Webhooks) Ticket() Webhook { return Webhook{w.TicketWebhook, w.TicketWebhookFile} }

// Watchdog is where the alert that always fires goes.
func (r Routing) Watchdog() Webhook { return Webhook{r.WatchdogWebhook, r.WatchdogWebhookFile} }

// HasWebhookURL reports whether any webhook is given by its address.
func (a Alerting) HasWebhookURL() bool {
	addresses := a.Routing.PageWebhook + a.Routing.TicketWebhook + a.Routing.WatchdogWebhook
	for _, t := range a.Teams {
		addresses += t.Routing.PageWebhook + t.Routing.TicketWebhook
	}
	return addresses != ""
}

func (c *alertingCheck) webhook(section, key string, w Webhook) {
	c.that(!strings.Contains(w.File, "://"), section+"."+key+"_file", "is an address; give the path of a file that holds it")
	if w.URL != "" {
		c.address(section+"."+key, w.URL)
		c.that(w.File == "", section+"."+key, "is given beside %s_file; keep one", key)
	}
}

func (c *alertingCheck) webhooks(section string, w Webhooks) {
	c.webhook(section, "page_webhook", w.Page())
	c.webhook(section, "ticket_webhook", w.Ticket())
}

func (c *alertingCheck) routing(r Routing) {
	c.webhooks("routing", r.Webhooks)
	c.webhook("routing", "watchdog_webhook", r.Watchdog())
	c.atLeast("routing.group_wait", &r.GroupWait, 0)
	c.atLeast("routing.group_interval", &r.GroupInterval, time.Second)
}
