package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// NameLabel carries a cluster's name on each of its series.
const NameLabel = "kafka_cluster"

// ReservedLabels returns the labels that epochwatch's own series and alerts carry. A constant label cannot take their names.
func ReservedLabels() []string {
	return []string{
		"address", "alertmanager", "alertname", "assignor", "broker", "client_id", "collector", "consumergroup", "coordinator",
		"error", "evidence", "id", "instance", "job", "limit", "partition", "protocol", "reason", "request", "result",
		"severity", "state", "status", "target", "topic", "type",
	}
}

// SharedLabels returns the labels that a few of epochwatch's series carry, and that a constant label may have too.
func SharedLabels() []string { return []string{"cluster_id", "dir", "direction", "le", "stage"} }

// finish tidies what was typed, fills in the defaults that depend on other settings, and reports mistakes.
func (c *Cluster) finish(at place) {
	c.finishLabels(at)
	if c.TLS.Enabled {
		at.key("tls").checkTLS(c.TLS)
	}
	c.SASL.finish(at.key("sasl"))
	if c.SASL.Mechanism == AWSIAM && !c.TLS.Enabled {
		at.key("tls").key("enabled").missing("MSK accepts IAM logins over TLS only")
	}
	c.finishServers(at)
	c.finishTiming(at)
	c.finishEndpoints(at)
	c.finishSources(at)
	c.finishCanary(at.key("canary_topic"))
	c.Topics.finish()
	c.Groups.finish()
	c.Limits.finish(at.key("limits"))

	known := DefaultCluster().Collectors
	for name := range c.Collectors {
		if _, ok := known[name]; !ok {
			at.key("collectors").key(string(name)).failf("unknown collector: %s", suggest(string(name), collectorNames()))
		}
	}
}

func collectorNames() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(DefaultCluster().Collectors)) {
		names = append(names, string(name))
	}
	return names
}

func (c *Cluster) finishLabels(at place) {
	// kafka_exporter users name a cluster through a constant label.
	if name, ok := c.Labels[NameLabel]; ok {
		if c.Name != "" && c.Name != name {
			at.key("labels").key(NameLabel).failf("%s holds the cluster's name, which is already %q: remove the label", NameLabel, c.Name)
		} else {
			c.Name = name
		}
		delete(c.Labels, NameLabel)
	}
	c.Name = strings.TrimSpace(c.Name)
	if !utf8.ValidString(c.Name) || strings.ContainsFunc(c.Name, unicode.IsControl) {
		at.key("name").failf("%q cannot be a label value: use printable UTF-8", c.Name)
	}
	for name, value := range c.Labels {
		switch at := at.key("labels").key(name); {
		case !isIdentifier(name) || strings.HasPrefix(name, "__"):
			at.failf("%q is not a label name: use letters, digits and _, starting with a letter", name)
		case slices.Contains(ReservedLabels(), name):
			at.failf("the label %q is taken by epochwatch or Prometheus: rename it, say to cluster_%[1]s", name)
		case !utf8.ValidString(value):
			at.failf("the value of %q is not UTF-8", name)
		case value == "": // to Prometheus, the same as no label
			delete(c.Labels, name)
		}
	}
	if len(c.Labels) == 0 {
		c.Labels = nil
	}
}

func (c *Cluster) finishServers(cluster place) {
	at, typed := cluster.key("servers"), c.Servers
	c.Servers = nil
	for i, item := range typed {
		texts := []string{item}
		if !strings.Contains(item, "@") { // or a part of a password would be quoted as an address
			texts = splitList(texts)
		}
		for _, text := range texts {
			address, protocol, err := parseServer(text)
			switch {
			case err != nil:
				at.index(i).fail(err)
			case (protocol == "SSL" || protocol == "SASL_SSL") && !c.TLS.Enabled:
				at.index(i).failf("%s:// needs TLS: set %s", protocol, cluster.key("tls").key("enabled").name())
			case strings.HasPrefix(protocol, "SASL_") && !cluster.key("sasl").given():
				at.index(i).failf("%s:// needs a login: turn SASL on and set %s", protocol, cluster.key("sasl").key("mechanism").name())
			default:
				c.Servers = append(c.Servers, address)
			}
		}
	}
	if c.Servers = distinct(c.Servers); len(c.Servers) == 0 {
		at.missing("the cluster needs a bootstrap address, such as kafka-1:9092")
	}
}

func (c *Cluster) finishTiming(at place) {
	if c.PollInterval < Duration(time.Second) {
		at.key("poll_interval").failf("%s is too short: use 1s or more", c.PollInterval)
	}
	if timeout := at.key("poll_timeout"); !timeout.given() {
		c.PollTimeout = c.PollInterval / 3 * 2
	} else if c.PollTimeout <= 0 {
		timeout.failf("%s leaves no time for a poll: use a positive duration, or leave it out", c.PollTimeout)
	}
	if c.StallAfter <= 0 {
		at.key("stall_after").failf("%s would call every group stalled: use a positive duration, such as 2m", c.StallAfter)
	}
}

func (c *Cluster) finishEndpoints(at place) {
	taken := map[string]bool{}
	for i, e := range c.BrokerMetrics {
		if e.URL == "" { // already reported
			continue
		}
		whom := "every broker"
		if e.Node != nil {
			whom = fmt.Sprintf("node %d", *e.Node)
		}
		if taken[whom] {
			at.key("broker_metrics").index(i).failf("two addresses serve %s: give one with {host} for all, or each with its own node id, as in 1=jmx://kafka-1:9999", whom)
		}
		taken[whom] = true
	}

	typed := c.ConsumerMetrics
	c.ConsumerMetrics = nil
	for i, text := range typed {
		address, err := parseMetricsURL(text)
		if err == nil && strings.Contains(address, "{") {
			err = fmt.Errorf("%q has a placeholder, which only brokers fill in: write the consumer's host", Redact(text))
		}
		at.key("consumer_metrics").index(i).fail(err)
		c.ConsumerMetrics = append(c.ConsumerMetrics, address)
	}
	c.ConsumerMetrics = distinct(c.ConsumerMetrics)

	auth, login := at.key("metrics_auth"), c.MetricsAuth
	switch {
	case login.Username == "" && !login.Password.IsZero():
		auth.key("username").missing("the password needs a user name")
	case login.Username != "" && login.Password.IsZero():
		auth.key("password_file").missing("the user name needs a password")
	}
	auth.key("password").checkSecret(login.Password)
	auth.key("tls").checkTLS(login.TLS)
}

func (c *Cluster) finishSources(at place) {
	for i, glob := range c.BrokerLogs {
		if _, err := filepath.Match(glob, ""); err != nil || glob == "" {
			at.key("broker_logs").index(i).failf("%q is not a file pattern: write it like /var/log/kafka/server.log*", glob)
		}
	}
	for i, text := range c.ZooKeeper {
		var err error
		c.ZooKeeper[i], err = parseZooKeeper(text)
		at.key("zookeeper").index(i).fail(err)
	}
}

func (c *Cluster) finishCanary(at place) {
	switch c.CanaryTopic = strings.TrimSpace(c.CanaryTopic); {
	case c.CanaryTopic == "":
		if c.Collectors[Canary] {
			at.missing("the canary needs a topic of its own to write to")
		}
	case !regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`).MatchString(c.CanaryTopic) || strings.Trim(c.CanaryTopic, ".") == "":
		at.failf("%q is not a topic name: use up to 249 letters, digits, dots, - and _", c.CanaryTopic)
	case slices.Contains([]string{"__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"}, c.CanaryTopic):
		at.failf("%s is Kafka's own: give the canary a topic of its own", c.CanaryTopic)
	}
}

// finish drops expressions that filter nothing, kafka_exporter's defaults among them.
// An empty exclusion would match every name, which nobody means.
func (f *Filter) finish() {
	if f.Include != nil && (f.Include.String() == "" || f.Include.String() == ".*") {
		f.Include = nil
	}
	if f.Exclude != nil && f.Exclude.String() == "" {
		f.Exclude = nil
	}
}

func (l Limits) finish(at place) {
	const leastBytes = 1 << 10
	for key, size := range map[string]Size{"reply_bytes": l.ReplyBytes, "log_line_bytes": l.LogLineBytes} {
		if size < leastBytes {
			at.key(key).failf("%d bytes is too small: use 1KiB or more", size)
		}
	}
	for key, count := range map[string]Count{"groups": l.Groups, "series": l.Series} {
		if count < 1 {
			at.key(key).failf("%d allows nothing: use 1 or more", count)
		}
	}
}
