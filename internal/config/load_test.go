package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/alecthomas/kingpin/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

func parse(args ...string) (*config.Flags, error) {
	app := kingpin.New("epochwatch", "")
	flags := config.RegisterFlags(app)
	_, err := app.Parse(config.NormalizeArgs(app, args))
	return flags, err
}

func load(args ...string) (config.Config, error) {
	flags, err := parse(args...)
	if err != nil {
		return config.Config{}, err
	}
	return flags.Load()
}

func mustLoad(t *testing.T, args ...string) config.Config {
	t.Helper()
	cfg, err := load(args...)
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return cfg
}

// file writes a config file and returns its flag.
func file(t *testing.T, text string) string {
	t.Helper()
	return "--config.file=" + authtest.Write(t, filepath.Join(t.TempDir(), "c.yml"), text)
}

// wantError checks that err holds each wanted text. Every secret in these tests contains "hunter".
func wantError(t *testing.T, err error, wants ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want %q", wants)
		return
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q:\n%v", want, err)
		}
	}
	if strings.Contains(err.Error(), "hunter") {
		t.Errorf("the error holds a secret:\n%v", err)
	}
}

func sameSecret() cmp.Option {
	return cmp.Options{
		cmp.Comparer(func(a, b config.Secret) bool { return reflect.DeepEqual(a, b) }),
		cmp.Comparer(func(a, b config.Token) bool { return reflect.DeepEqual(a, b) }),
	}
}

func wantCluster(t *testing.T, got, want config.Cluster) {
	t.Helper()
	if !got.Equal(want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestFileWithEveryClusterKey(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	dir := filepath.Dir(ca.File)
	t.Setenv("JMX_PASSWORD", "jmx")
	authtest.Write(t, filepath.Join(dir, "password"), "x")
	cfg := mustLoad(t, "--config.file", authtest.Write(t, filepath.Join(dir, "c.yml"), `
clusters:
  - name: prod
    labels: {env: prod, shard: 007}
    servers: SASL_SSL://a:9093, b
    tls: {ca_file: ca.crt, server_name: kafka}
    sasl: {mechanism: scram-sha512, username: me, password_file: password}
    poll_interval: 1m
    topics: {include: ^a, exclude: b$}
    groups: {exclude: c}
    show_all_offsets: no
    partition_series: false
    stall_after: 1d
    collectors: {offsets-topic: true, lag: false}
    limits: {reply_bytes: 1GiB, log_line_bytes: 64Ki, groups: 10_000, series: 1e+06}
    broker_metrics: ["jmx://{host}:9999", "100=https://c/metrics?a=b"]
    consumer_metrics: jmx://app:9010
    metrics_auth: {username: jmx, password_env: JMX_PASSWORD}
    broker_logs: [logs/*.log, "-"]
    zookeeper: "z1, z2:2182/kafka"
`))
	want := config.DefaultCluster()
	want.Name, want.Labels = "prod", map[string]string{"env": "prod", "shard": "007"}
	want.Servers = []string{"a:9093", "b:9092"}
	want.TLS = config.TLS{Enabled: true, CAFile: ca.File, ServerName: "kafka"}
	want.SASL = config.SASL{Mechanism: config.ScramSHA512, Username: "me", Password: config.Secret{File: filepath.Join(dir, "password")}}
	want.PollInterval, want.PollTimeout, want.StallAfter = config.Duration(time.Minute), config.Duration(40*time.Second), config.Duration(24*time.Hour)
	want.Topics = config.Filter{Include: &config.Pattern{Regexp: regexp.MustCompile("^a")}, Exclude: &config.Pattern{Regexp: regexp.MustCompile("b$")}}
	want.Groups.Exclude = &config.Pattern{Regexp: regexp.MustCompile("c")}
	want.ShowAllOffsets, want.PartitionSeries = false, false
	want.Collectors[config.OffsetsTopic], want.Collectors[config.Lag] = true, false
	want.Limits = config.Limits{ReplyBytes: 1 << 30, LogLineBytes: 64 << 10, Groups: 10_000, Series: 1_000_000}
	want.BrokerMetrics = []config.MetricsEndpoint{{URL: "jmx://{host}:9999"}, {Node: new(int32(100)), URL: "https://c/metrics?a=b"}}
	want.ConsumerMetrics = []string{"jmx://app:9010"}
	want.MetricsAuth = config.MetricsAuth{Username: "jmx", Password: config.Secret{Env: "JMX_PASSWORD"}}
	want.BrokerLogs = []string{filepath.Join(dir, "logs/*.log"), "-"}
	want.ZooKeeper = []string{"z1:2181,z2:2182/kafka"}
	wantCluster(t, cfg.Clusters[0], want)
}

func TestFlagsAreDefaultsForTheFilesClusters(t *testing.T) {
	cfg := mustLoad(t, "--poll.interval=30s", "--kafka.labels=dc=1", "--collector.session-probe", "--no-tls.enabled", file(t, `
clusters:
  - &first {name: a, servers: a, stall_after: 5m}
  - {<<: *first, name: b, poll_interval: 3s, labels: {team: x}, collectors: {session-probe: false}}
`))
	a := config.DefaultCluster()
	a.Name, a.Servers, a.StallAfter, a.Labels = "a", []string{"a:9092"}, config.Duration(5*time.Minute), map[string]string{"dc": "1"}
	b := a
	b.Name, b.PollInterval, b.PollTimeout, b.Labels = "b", config.Duration(3*time.Second), config.Duration(2*time.Second), map[string]string{"dc": "1", "team": "x"}
	wantCluster(t, cfg.Clusters[1], b)
	a.PollInterval, a.PollTimeout, a.Collectors[config.SessionProbe] = config.Duration(30*time.Second), config.Duration(20*time.Second), true
	wantCluster(t, cfg.Clusters[0], a)
	if diff := cmp.Diff(config.List[string]{"dc", "team"}, cfg.Alerting.KeepLabels); diff != "" {
		t.Error(diff)
	}
}

func TestConnectionFlagsNeverReachTheFilesClusters(t *testing.T) {
	_, err := load("--kafka.server=x", "--sasl.enabled", "--sasl.password=hunter2", file(t, "clusters: [{servers: a}]"))
	wantError(t, err, "--kafka.server cannot be combined", "--sasl.enabled cannot", "--sasl.password cannot")
}

func TestFileWithOnlyAlerting(t *testing.T) {
	cfg := mustLoad(t, "--kafka.server=k", "--alertmanager.url=http://me:hunter%402@b:9093,http://a:9093", "--web.external-url=https://e/w/",
		file(t, "alerting: {alertmanagers: [{url: 'http://a:9093'}], rules: {KafkaUnreachable: {for: 0s, threshold: 0.5}}}"))
	if got := cfg.Clusters[0].Servers; len(cfg.Clusters) != 1 || got[0] != "k:9092" {
		t.Errorf("watches %v", got)
	}
	want := config.DefaultAlerting()
	want.RunbookURL, want.SiteURL, want.SiteAssumed = "https://e/w/runbooks", "https://e/w", false
	want.Alertmanagers = []config.Alertmanager{{URL: "http://a:9093"}, {URL: "http://b:9093", Username: "me", Password: config.SecretValue("hunter@2")}}
	want.Rules = map[string]config.RuleOverride{"KafkaUnreachable": {For: new(config.Duration(0)), Threshold: &config.Threshold{Value: 0.5}}}
	if diff := cmp.Diff(want, cfg.Alerting, sameSecret(), cmpopts.IgnoreUnexported(config.Alerting{})); diff != "" {
		t.Error(diff)
	}
}

func TestAllMistakesAreReportedInOrder(t *testing.T) {
	flag := file(t, `clusters:
  - name: a
    servers: [a:99999]
    pol_interval: 5s
  - name: a
    servers: b
    sasl: {mechanism: PLAIN, username: me, pasword: hunter2}
alerting:
  rules:
    KafkaUnreachable: {treshold: 2, severity: page}
`)
	_, err := load(flag, "--poll.timeout=5")
	wantError(t, err)
	got := strings.ReplaceAll(err.Error(), strings.TrimPrefix(flag, "--config.file="), "c.yml")
	want := `--poll.timeout: 5 has no unit: write 5s for seconds or 5ms for milliseconds
c.yml:3: clusters[0].servers[0]: "a:99999" has no valid port: use a number from 1 to 65535
c.yml:4: clusters[0].pol_interval: unknown key: did you mean "poll_interval"?
c.yml:5: clusters[1].name: "a" is also the name of the cluster on line 2: give each its own
c.yml:7: clusters[1].sasl.password: PLAIN needs a password: set sasl.password
c.yml:7: clusters[1].sasl.pasword: unknown key: did you mean "password"?
c.yml:10: alerting.rules.KafkaUnreachable.severity: is "page"; use critical, warning, info or none
c.yml:10: alerting.rules.KafkaUnreachable.treshold: unknown key: did you mean "threshold"?`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFileMistakes(t *testing.T) {
	const (
		cluster = "clusters:\n  - servers: a\n    "
		login   = cluster + "sasl:\n      mechanism: PLAIN\n      username: me\n      "
	)
	for text, want := range map[string]string{
		"":                                     "is empty",
		"# nothing\n":                          "is empty",
		"hunter2":                              `:1: expected "clusters:"`,
		"cluster: []":                          `did you mean "clusters"?`,
		"servers: a":                           "belongs to a cluster",
		"clusters:":                            "expected a list",
		"clusters: {prod: {servers: a}}":       "expected a list",
		"clusters: [a:9092]":                   "expected keys",
		"clusters: [{name: a}]":                "needs a bootstrap address",
		"clusters: [{servers: [a, ~]}]":        "the item is empty",
		"clusters:\n\t- servers: a":            ":2: the line is indented with a tab",
		"clusters:\n  - name: caf\xe9":         ":2: the line is not UTF-8",
		"alerting: {}\n---\nalerting: {}":      "a second YAML document",
		"alerting: &a {<<: *a}":                "refers to itself",
		"alerting: {alertmanagers: [{}]}":      "alerting.alertmanagers[0].url: is not a web address",
		"alerting: {routing: {grup_wait: 1s}}": `did you mean "group_wait"?`,

		"clusters: [{servers: a}, {servers: b}]":                                                       "told apart by name",
		"clusters: [{name: a, servers: a, broker_logs: '-'}, {name: b, servers: b, broker_logs: '-'}]": "only one cluster can read standard input",

		cluster + "limits: {groups: 1.9, series: 1}":                                     ":3: clusters[0].limits.groups: \"1.9\" is not a whole number",
		cluster + "teams: []":                                                            "clusters[0].teams: unknown key",
		cluster + "topics: {include: '*', exclude: [a]}":                                 "is a wildcard",
		cluster + "broker_log_timezone: CEST":                                            "is not a time zone",
		"clusters: [{name: a, servers: a, tls: {name: b}}]":                              `c.yml:1: name: unknown key: did you mean "server_name"?`,
		"alerting: {routing: {page_webhook_file: 'https://a/hunter2'}}":                  "page_webhook_file: is an address",
		"alerting:\n  alertmanagers:\n    url: http://a\n    bearer_token_file: nowhere": ":4: alerting.alertmanagers[0].bearer_token: cannot read",
		"alerting: {siteurl: a}":                                                         "unknown key",
		"alerting: {teams: {name: a, groups: b, stall_aftr: 1m}}":                        `did you mean "stall_after"?`,
		"alerting: {alertmanagers: [{url: 'http://a', bearer_token: #hunter2\n}]}":       "put quotes around a secret",
		"alerting: {routing: {page_webhook: 'http://hunter2', page_webhook_file: a}}":    "keep one",
		cluster + "servers: b":                                                           ":3: clusters[0].servers: already set on line 2",
		cluster + "bootstrap_servers: b":                                                 `did you mean "servers"?`,
		cluster + "pollInterval: 5s":                                                     `did you mean "poll_interval"?`,
		cluster + "colour: red":                                                          "use one of broker_log_timezone, broker_logs, broker_metrics,",
		cluster + "tls: true":                                                            "expected keys, indented below it, from among ca_file",
		cluster + "tls: {ca_file: nowhere}":                                              ":3: clusters[0].tls: cannot read the CA file",
		cluster + "collectors: {offsets_topic: true}":                                    `did you mean "offsets-topic"?`,
		cluster + "collectors: [lag]":                                                    `expected "name: value" lines`,
		cluster + "collectors: {lag: maybe}":                                             ":3: clusters[0].collectors.lag: expected true or false",
		cluster + "labels: {topic: x}":                                                   `the label "topic" is taken`,
		cluster + "broker_metrics: [jmx://{host}:9999]":                                  "put single quotes around",
		cluster + "sasl: {username: me}":                                                 "SASL needs a mechanism",
		cluster + "sasl: hunter2":                                                        "expected keys",
		cluster + "sasl: {password:hunter2}":                                             "put a colon and a space after password",
		cluster + "sasl: {password: abc,hunter2}":                                        "put quotes around",
		login + "password: *hunter2":                                                     ":6: a value that starts with *",
		login + "password: &hunter2":                                                     "put quotes around a secret",
		login + "password: !hunter2":                                                     "put quotes around a secret",
		login + "password: #hunter2":                                                     "put quotes around a secret",
		login + "password: [hunter2]":                                                    "expected the secret in quotes",
		login + "password: ${PASSWORD}":                                                  "variables are not expanded",
		login + "password_env: hunter-2":                                                 "the name of an environment variable",
		login + "password_env: EPOCHWATCH_UNSET":                                         "EPOCHWATCH_UNSET is empty or not set",
		login + "password_file: nowhere":                                                 ":6: clusters[0].sasl.password: cannot read the secret",
		login + "password: hunter2\n      password_env: A":                               "give only one of",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := load(file(t, text))
			wantError(t, err, want)
		})
	}
}

// encodings returns text as editors save it.
func encodings(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(crlf)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	return map[string]string{
		"as is": text, "CRLF": crlf, "BOM": "\ufeff" + text, "no final newline": strings.TrimRight(text, "\n"),
		"UTF-16LE": "\xff\xfe" + string(little), "UTF-16BE": "\xfe\xff" + string(big),
	}
}

func TestExampleAsEditorsSaveIt(t *testing.T) {
	const path = "../../deploy/epochwatch.yml"
	example, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want := mustLoad(t, "--config.file="+path)
	if len(want.Clusters) != 2 || want.Clusters[0].Equal(want.Clusters[1]) {
		t.Fatalf("the example has the clusters %+v", want.Clusters)
	}
	asText := cmp.Transformer("String", func(re *regexp.Regexp) string { return fmt.Sprint(re) })
	for name, text := range encodings(string(example)) {
		if diff := cmp.Diff(want, mustLoad(t, file(t, text)), asText, sameSecret(), cmpopts.IgnoreUnexported(config.Alerting{})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLoadAlertingOpensNoSecret(t *testing.T) {
	flags, err := parse(file(t, "clusters: [{servers: a, tls: {ca_file: nowhere}}]\nalerting: {job: kafka}"))
	if err != nil {
		t.Fatal(err)
	}
	if alerting, err := flags.LoadAlerting(); err != nil || alerting.Job != "kafka" {
		t.Errorf("got the job %q and %v", alerting.Job, err)
	}
}

func TestEqualSeesEachChange(t *testing.T) {
	base := []string{"--sasl.enabled", "--sasl.mechanism=plain", "--sasl.username=me"}
	changes := [][]string{
		{"--sasl.password=a"}, {"--sasl.password=b"}, {"--sasl.password=a", "--topic.filter=x"}, {"--sasl.password=a", "--topic.filter=y"},
		{"--sasl.password=a", "--broker.metrics=1=jmx://a:1"}, {"--sasl.password=a", "--broker.metrics=2=jmx://a:1"},
	}
	for i, a := range changes {
		for j, b := range changes {
			if got := mustLoad(t, append(a, base...)...).Clusters[0].Equal(mustLoad(t, append(b, base...)...).Clusters[0]); got != (i == j) {
				t.Errorf("%q equals %q: %v", a, b, got)
			}
		}
	}
}

func TestAKeyWithoutAValueKeepsItsDefault(t *testing.T) {
	flags := []string{"--topic.filter=a", "--kafka.labels=dc=1"}
	got := mustLoad(t, append(flags, file(t, "clusters:\n  - servers: a\n    collectors:\n    labels:\n    limits:\n    topics: {include: }\nalerting:\n"))...)
	wantCluster(t, got.Clusters[0], mustLoad(t, append(flags, "--kafka.server=a")...).Clusters[0])

	got = mustLoad(t, file(t, "clusters:\n- &a {name: a, servers: a, poll_interval: 40s, tls: {insecure_skip_verify: true}}\n- <<: *a\n  name: b\n  poll_interval:\n  tls:\n"))
	wantCluster(t, got.Clusters[1], mustLoad(t, "--kafka.server=a", "--kafka.cluster=b", "--tls.enabled").Clusters[0])
}

func TestFilesPastTheLimitsAreRefused(t *testing.T) {
	keys := func(format string, n int) (all string) {
		for i := range n {
			all += fmt.Sprintf(format, i)
		}
		return all
	}
	bomb := "a0: &a0 [x, x]\n" + strings.Join(func() (lines []string) {
		for i := range 18 {
			lines = append(lines, fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i))
		}
		return lines
	}(), "\n")
	for name, test := range map[string]struct{ text, want string }{
		"size":     {"clusters: [{servers: [" + strings.Repeat("a,", 1<<20) + "]}]", "larger than the limit of 1 MiB"},
		"one list": {"clusters: [{servers: [" + strings.Repeat("a,", 60_000) + "]}]", "over 50000 values"},
		"keys":     {"alerting: {labels: {" + keys("k%d: a,", 1001) + "}}", "over 1000 keys"},
		"long key": {"? " + strings.Repeat("k", 900_000) + "\n: [" + strings.Repeat("a,", 40_000) + "]", "far too long"},
		"repeats":  {"alerting: {labels: {" + strings.Repeat("k: a,", 999) + "}}", "already set"},
		"aliases":  {bomb, "over 50000 values"},
		"mistakes": {"clusters:\n" + strings.Repeat("- {x: 1}\n", 20_000), "and at least"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(file(t, test.text))
			wantError(t, err, test.want)
		})
	}
}
