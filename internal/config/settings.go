package config

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// A setting is a flag that stands for one key of a cluster.
type setting struct {
	flag string
	key  string
	form form
	// example is the default, or else a word for what the flag takes.
	example string
	help    string
}

// A form is the shape of a flag's value.
type form int

const (
	single  form = iota
	boolean      // takes --x and --no-x
	list         // repeatable
	pairs        // name=value,name=value
)

// settings lists the flags that describe a cluster.
func settings() []setting {
	all := []setting{
		{"kafka.server", "servers", list, "localhost:9092", "Bootstrap address. Repeatable, or comma-separated."},
		{"kafka.cluster", "name", single, "NAME", "Name of the cluster, served as the kafka_cluster label."},
		{"kafka.labels", "labels", pairs, "NAME=VALUE,...", "Labels to add to every series."},

		{"broker.metrics", "broker_metrics", list, "[ID=]URL", "Where to read a broker's MBeans: jmx://{host}:9999, jmxs://... or http(s)://{host}:9404/metrics. Without ID= it serves every broker, with {host} and {id} filled in. Repeatable."},
		{"broker.metrics.username", "metrics_auth.username", single, "USER", "User for JMX and metrics endpoints. The password comes from $BROKER_METRICS_PASSWORD or a file."},
		{"broker.metrics.password-file", "metrics_auth.password_file", single, "FILE", "File with the password for JMX and metrics endpoints."},
		{"broker.metrics.tls.ca-file", "metrics_auth.tls.ca_file", single, "FILE", "PEM authorities for jmxs:// and https:// endpoints."},
		{"broker.metrics.tls.cert-file", "metrics_auth.tls.cert_file", single, "FILE", "PEM client certificate for those endpoints."},
		{"broker.metrics.tls.key-file", "metrics_auth.tls.key_file", single, "FILE", "PEM key of that certificate."},
		{"broker.metrics.tls.server-name", "metrics_auth.tls.server_name", single, "NAME", "Name to expect in those endpoints' certificates."},
		{"broker.metrics.tls.insecure-skip-tls-verify", "metrics_auth.tls.insecure_skip_verify", boolean, "", "Do not verify those endpoints' certificates."},
		{"consumer.metrics", "consumer_metrics", list, "URL", "JMX address of a Java consumer, as jmx://HOST:PORT. Repeatable."},
		{"broker.log", "broker_logs", list, "GLOB", "Broker log files to follow; - reads standard input. Repeatable."},
		{"broker.log-timezone", "broker_log_timezone", single, "ZONE", "Time zone of broker log stamps that name none, such as UTC or Europe/Berlin. Default: that of epochwatch."},
		{"zookeeper.server", "zookeeper", list, "HOST:PORT", "ZooKeeper connect string, for the controller epoch of a ZooKeeper-mode cluster. Repeatable."},
		{"canary.topic", "canary_topic", single, "NAME", "Topic that --collector.canary writes to and reads back. It needs a partition led by each broker."},

		{"poll.interval", "poll_interval", single, "15s", "Time between polls; 1s or more."},
		{"poll.timeout", "poll_timeout", single, "DURATION", "Time limit of one poll. Default: two thirds of the interval."},
		{"topic.filter", "topics.include", single, "REGEX", "Watch only topics that match."},
		{"topic.exclude", "topics.exclude", single, "REGEX", "Leave out topics that match."},
		{"group.filter", "groups.include", single, "REGEX", "Watch only groups that match."},
		{"group.exclude", "groups.exclude", single, "REGEX", "Leave out groups that match."},
		{"group.stall-after", "stall_after", single, "2m", "How long a commit may stand still behind readable records before it counts as stalled."},
		{"offset.show-all", "show_all_offsets", boolean, "", "Also serve commits on topics that no member is assigned. On by default."},
		{"metrics.partitions", "partition_series", boolean, "", "Serve per-partition series. On by default."},
		{"limit.reply-bytes", "limits.reply_bytes", single, "128MiB", "Largest Kafka reply or metrics page to accept."},
		{"limit.log-line-bytes", "limits.log_line_bytes", single, "1MiB", "Longest broker log line to read."},
		{"limit.groups", "limits.groups", single, "100000", "Most groups to track in a cluster."},
		{"limit.series", "limits.series", single, "5000000", "Most series to serve for a cluster."},

		{"tls.enabled", "tls.enabled", boolean, "", "Connect to Kafka over TLS."},
		{"tls.ca-file", "tls.ca_file", single, "FILE", "PEM authorities that sign the brokers' certificates. Default: the system's."},
		{"tls.cert-file", "tls.cert_file", single, "FILE", "PEM client certificate."},
		{"tls.key-file", "tls.key_file", single, "FILE", "PEM key of the client certificate."},
		{"tls.server-name", "tls.server_name", single, "NAME", "Name to expect in the brokers' certificates. Default: each broker's host."},
		{"tls.insecure-skip-tls-verify", "tls.insecure_skip_verify", boolean, "", "Do not verify the brokers' certificates."},

		{"sasl.mechanism", "sasl.mechanism", single, "NAME", "One of plain, scram-sha256, scram-sha512, oauthbearer, awsiam, gssapi."},
		{"sasl.username", "sasl.username", single, "USER", "SASL user, OAuth client id or Kerberos user."},
		{"sasl.password", "sasl.password", single, "SECRET", "SASL password or OAuth client secret. Other users can see flags: prefer a file or $SASL_USER_PASSWORD."},
		{"sasl.password-file", "sasl.password_file", single, "FILE", "File with the password, read at each login."},
		{"sasl.oauthbearer-token-url", "sasl.oauth.token_url", single, "URL", "OAuth token endpoint. Default: $SASL_OAUTHBEARER_TOKEN_URL."},
		{"sasl.oauthbearer-scopes", "sasl.oauth.scopes", list, "SCOPE,...", "OAuth scopes to ask for."},
		{"sasl.oauthbearer-extensions", "sasl.oauth.extensions", pairs, "NAME=VALUE,...", "SASL extensions to send with the token."},
		{"sasl.oauthbearer-ca-file", "sasl.oauth.tls.ca_file", single, "FILE", "PEM authorities for the token endpoint."},
		{"sasl.aws-region", "sasl.aws.region", single, "REGION", "Region of the MSK cluster. Default: $AWS_REGION, or the one in the broker's name."},
		{"sasl.aws-role-arn", "sasl.aws.role_arn", single, "ARN", "IAM role to assume for the login."},
		{"sasl.service-name", "sasl.kerberos.service_name", single, "kafka", "Kerberos service name of the brokers."},
		{"sasl.realm", "sasl.kerberos.realm", single, "REALM", "Kerberos realm. Default: the one in krb5.conf."},
		{"sasl.kerberos-config-path", "sasl.kerberos.config_file", single, "/etc/krb5.conf", "Kerberos configuration file."},
		{"sasl.keytab-path", "sasl.kerberos.keytab_file", single, "FILE", "Kerberos keytab."},
		{"sasl.disable-PA-FX-FAST", "sasl.kerberos.disable_pa_fx_fast", boolean, "", "Do not negotiate FAST, which Active Directory may lack."},
	}
	defaults := DefaultCluster().Collectors
	for _, name := range collectorNames() {
		help := "Run the " + name + " collector."
		if defaults[Collector(name)] {
			help += " On by default."
		}
		all = append(all, setting{"collector." + name, "collectors." + name, boolean, "", help})
	}
	return all
}

// section returns the first part of the setting's key.
func (s setting) section() string {
	section, _, _ := strings.Cut(s.key, ".")
	return section
}

// shared reports whether the flag may serve as a default for the file's clusters.
// Addresses and credentials may not: one cluster's password must never be sent to another.
func (s setting) shared() bool {
	switch s.section() {
	case "labels", "poll_interval", "poll_timeout", "topics", "groups", "stall_after", "show_all_offsets",
		"partition_series", "limits", "collectors", "canary_topic", "broker_log_timezone":
		return true
	}
	return false
}

// node returns the YAML that the flag's values stand for.
func (s setting) node(values []string) *yaml.Node {
	var node *yaml.Node
	scalar := func(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text} }
	switch s.form {
	case single:
		node = scalar(values[0])
	case boolean:
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: values[0]}
	case list:
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for _, value := range values {
			node.Content = append(node.Content, scalar(value))
		}
	case pairs:
		node = &yaml.Node{Kind: yaml.MappingNode}
		named, _ := parsePairs(values[0])
		for name, value := range named {
			node.Content = append(node.Content, scalar(name), scalar(value))
		}
	}
	keys := strings.Split(s.key, ".")
	for i := len(keys) - 1; i >= 0; i-- {
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(keys[i]), node}}
	}
	return node
}

// parsePairs reads name=value,name=value. As in kafka_exporter, the last of a name wins and other items are skipped.
func parsePairs(text string) (values map[string]string, skipped []string) {
	values = map[string]string{}
	for item := range strings.SplitSeq(text, ",") {
		if name, value, ok := strings.Cut(item, "="); ok {
			values[strings.TrimSpace(name)] = strings.TrimSpace(value)
		} else if item = strings.TrimSpace(item); item != "" {
			skipped = append(skipped, item)
		}
	}
	return values, skipped
}
