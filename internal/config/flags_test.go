package config_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

func TestNoFlags(t *testing.T) {
	wantCluster(t, mustLoad(t).Clusters[0], config.DefaultCluster())
	flags, _ := parse()
	if flags.ClusterGiven() || len(flags.Notices()) > 0 || (*flags.Web.Toolkit.WebListenAddresses)[0] != ":9308" {
		t.Errorf("got %+v", flags)
	}
}

func TestEveryKafkaExporterFlagAtItsDefault(t *testing.T) {
	flags, err := parse(strings.Fields(`--kafka.server=kafka:9092 --kafka.version=2.0.0 --kafka.labels= --kafka.allow-auto-topic-creation=false
		--topic.filter=.* --group.filter=.* --topic.exclude=^$ --group.exclude=^$ --offset.show-all=true --refresh.metadata=30s
		--topic.workers=100 --group.workers=100 --group.metrics.timeout=5m --concurrent.enable=false --web.listen-address=:9308
		--web.telemetry-path=/metrics --sasl.enabled=false --sasl.handshake=true --sasl.mechanism= --sasl.username= --sasl.password=
		--sasl.aws-region= --sasl.oauthbearer-token-url= --sasl.oauthbearer-scopes= --sasl.service-name= --sasl.realm=
		--sasl.kerberos-config-path= --sasl.keytab-path= --sasl.kerberos-auth-type= --sasl.disable-PA-FX-FAST=false
		--tls.enabled=false --tls.insecure-skip-tls-verify=false --tls.server-name= --tls.ca-file= --tls.cert-file= --tls.key-file=
		--server.tls.enabled=false --server.tls.mutual-auth-enabled=false --server.tls.ca-file= --server.tls.cert-file= --server.tls.key-file=
		--use.consumelag.zookeeper=false --zookeeper.server=localhost:2181 --verbosity=0 --log.enable-sarama=false
		--log.level=info --log.format=logfmt`)...)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := flags.Load()
	if err != nil {
		t.Fatal(err)
	}
	if c := cfg.Clusters[0]; !flags.ClusterGiven() || c.TLS.Enabled || c.SASL.Mechanism != "" || !c.ShowAllOffsets || !c.Topics.Allows("t") || !c.Groups.Allows("g") {
		t.Errorf("got %+v", c)
	}
	if notices := flags.Notices(); !slices.Contains(notices, "--verbosity has no effect: see --log.level") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestBooleanSpellings(t *testing.T) {
	for args, want := range map[string]bool{
		"--offset.show-all": true, "--offset.show-all=true": true, "--offset.show-all=True": true, "--offset.show-all true": true,
		"--no-offset.show-all": false, "--offset.show-all=false": false, "--offset.show-all=0": false, "--offset.show-all false": false,
	} {
		if got := mustLoad(t, strings.Fields(args)...).Clusters[0].ShowAllOffsets; got != want {
			t.Errorf("%s gives %v", args, got)
		}
	}
}

func TestValuesThatLookLikeFlags(t *testing.T) {
	for _, password := range []string{"-x", "@file", "a=b", "false"} {
		c := mustLoad(t, "--broker.log", "-", "--sasl.enabled", "--sasl.mechanism", "PLAIN", "--sasl.username", "me", "--sasl.password", password).Clusters[0]
		if got, _ := c.SASL.Password.Read(); got != password || c.BrokerLogs[0] != "-" {
			t.Errorf("%q became %q; the logs are %q", password, got, c.BrokerLogs)
		}
	}
}

func TestFlagQuotedWithItsValue(t *testing.T) {
	_, err := parse("--sasl.password hunter2")
	wantError(t, err, "join them with =")
}

func TestSecurityFlagsNeedTheirSwitch(t *testing.T) {
	args := []string{"--sasl.mechanism=plain", "--tls.ca-file=nowhere", "--server.tls.cert-file=x"}
	wantCluster(t, mustLoad(t, args...).Clusters[0], config.DefaultCluster())
	flags, _ := parse(args...)
	want := []string{
		"--tls.ca-file has no effect without --tls.enabled", "--sasl.mechanism has no effect without --sasl.enabled",
		"the --server.tls flags have no effect without --server.tls.enabled",
	}
	if diff := cmp.Diff(want, flags.Notices()); diff != "" {
		t.Error(diff)
	}
}

func TestEnvironmentFallbacks(t *testing.T) {
	t.Setenv("SASL_USER_PASSWORD", "a")
	t.Setenv("SASL_OAUTHBEARER_TOKEN_URL", "https://idp/token")
	t.Setenv("BROKER_METRICS_PASSWORD", "b")
	want := config.DefaultCluster()
	want.MetricsAuth = config.MetricsAuth{Username: "jmx", Password: config.Secret{Env: "BROKER_METRICS_PASSWORD"}}
	want.SASL = config.SASL{
		Mechanism: config.OAuthBearer, Username: "me", Password: config.Secret{Env: "SASL_USER_PASSWORD"},
		OAuth: config.OAuth{TokenURL: "https://idp/token", Scopes: []string{"x", "y"}},
	}
	wantCluster(t, mustLoad(t, "--sasl.enabled", "--sasl.mechanism=OAuthBearer", "--sasl.username=me", "--sasl.oauthbearer-scopes=x,y",
		"--broker.metrics.username=jmx").Clusters[0], want)

	// A cluster of the file names its own secrets.
	_, err := load(file(t, "clusters: [{servers: a, sasl: {mechanism: PLAIN, username: me}}]"))
	wantError(t, err, "needs a password")
}

func TestLabelsFlag(t *testing.T) {
	flags, _ := parse("--kafka.labels=kafka_cluster=prod, env=a=b,stray,blank=")
	cfg, err := flags.Load()
	if err != nil {
		t.Fatal(err)
	}
	want := config.DefaultCluster()
	want.Name, want.Labels = "prod", map[string]string{"env": "a=b"}
	wantCluster(t, cfg.Clusters[0], want)
	if notices := flags.Notices(); len(notices) != 1 || !strings.Contains(notices[0], "stray") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestServersAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"a":                            "a:9092",
		" a:1 , b:2,a:1,":              "a:1 b:2",
		"PLAINTEXT://a:1,INTERNAL://b": "a:1 b:9092",
		`"kafka://my_host.:1/"`:        "my_host.:1",
		"[::1]:1;[::2] ::3":            "[::1]:1 [::2]:9092 [::3]:9092",
		"[fe80::1%eth0]:1":             "[fe80::1%eth0]:1",
	} {
		if got := strings.Join(mustLoad(t, "--kafka.server", typed).Clusters[0].Servers, " "); got != want {
			t.Errorf("%q gives %q, want %q", typed, got, want)
		}
	}
}

func TestMetricsAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"jmxs://a:1?rmi-port=2&registry=plain":              "jmxs://a:1?rmi-port=2&registry=plain",
		"JMX://{host}:999{id}":                              "jmx://{host}:999{id}",
		"service:jmx:rmi:///jndi/rmi://{host}:9999/jmxrmi":  "jmx://{host}:9999",
		"3 = jmxs://[::1]:9999":                             "jmxs://[::1]:9999",
		"http://kafka-{id}.brokers:9404/metrics?name[]=a_b": "http://kafka-{id}.brokers:9404/metrics?name[]=a_b",
	} {
		if got := mustLoad(t, "--broker.metrics", typed).Clusters[0].BrokerMetrics[0].URL; got != want {
			t.Errorf("%q gives %q, want %q", typed, got, want)
		}
	}
}

func TestFlagMistakes(t *testing.T) {
	const login = "--sasl.enabled --sasl.username=me --sasl.mechanism="
	for _, name := range []string{"SASL_USER_PASSWORD", "SASL_OAUTHBEARER_TOKEN_URL", "BROKER_METRICS_PASSWORD"} {
		t.Setenv(name, "")
	}
	for args, want := range map[string]string{
		"--kafka.server=":                   "needs a bootstrap address",
		"--kafka.server=:9092":              "no valid host",
		"--kafka.server=a:http":             "no valid port",
		"--kafka.server=${KAFKA}":           "no valid host",
		"--kafka.server=::1:9092":           "in brackets",
		"--kafka.server=http://a:8082":      "does not speak HTTP",
		"--kafka.server=me:hunter2@a":       "holds a login",
		"--kafka.server=me:hunter,2@a":      "holds a login",
		"--kafka.server=SSL://a":            "needs TLS: set --tls.enabled",
		"--kafka.server=SASL_PLAINTEXT://a": "needs a login",
		"--kafka.labels=a-b=c":              `--kafka.labels: "a-b" is not a label name`,
		"--kafka.labels=broker=1":           "rename it, say to cluster_broker",

		"--kafka.cluster=a --kafka.labels=kafka_cluster=b":       "remove the label",
		"--broker.metrics=a:9999":                                "write jmx://a:9999",
		"--broker.metrics=rmi://a:9999":                          "unknown scheme",
		"--broker.metrics=jmx://a":                               "has no port",
		"--broker.metrics=jmx://:9999":                           "no valid host",
		"--broker.metrics=jmx://a:1/metrics":                     "has a path",
		"--broker.metrics=jmx://{hostname}:1":                    "unknown placeholder",
		"--broker.metrics=jmx://me:hunter/2@a:1":                 "--broker.metrics.username",
		"--broker.metrics=one=jmx://a:1":                         "not a node id",
		"--broker.metrics=1=jmx://a:1,2=jmx://b:1":               "repeat the flag",
		"--broker.metrics=jmx://a:1 --broker.metrics=jmx://b:1":  "two addresses serve every broker",
		"--broker.metrics.username=me":                           "set --broker.metrics.password-file",
		"--consumer.metrics=jmx://{host}:1":                      "only brokers fill in",
		"--broker.log=[":                                         "not a file pattern",
		"--zookeeper.server=a/x,b/x":                             "chroot before its last host",
		"--topic.filter=*-prod":                                  "write .* in place of *",
		"--group.filter=^(?!test)":                               "use the exclude setting",
		"--group.exclude=(":                                      "--group.exclude: error parsing regexp",
		"--poll.interval=500ms":                                  "use 1s or more",
		"--poll.timeout=0":                                       "leaves no time",
		"--group.stall-after=soon":                               "not a duration",
		"--limit.reply-bytes=big":                                "not a size",
		"--limit.groups=0":                                       "use 1 or more",
		"--tls.enabled=banana":                                   `--tls.enabled: "banana" is neither true nor false`,
		"--tls.enabled --tls.cert-file=a":                        "give both",
		"--sasl.enabled":                                         "set --sasl.mechanism",
		login + "scram-sha-215":                                  `did you mean "SCRAM-SHA-`,
		login + "plain":                                          "PLAIN needs a password: set --sasl.password",
		login + "plain --sasl.password=a --sasl.password-file=b": "give only one of",
		login + "oauthbearer":                                    "set --sasl.oauthbearer-token-url",
		login + "oauthbearer --sasl.oauthbearer-token-url=https://me:hunter2@idp": "holds a login",
		login + "awsiam": "set --tls.enabled",
		login + "gssapi --sasl.kerberos-auth-type=keytabAuth": "set --sasl.keytab-path",
		"--alertmanager.url=am:9093":                          "--alertmanager.url: is not a web address",
		"--alertmanager.url=http://me:12/hunter2@am":          "percent-encode",
		"--web.listen-address=9308":                           "write it like :9308",
		"--kafka.sever=a":                                     "did you mean --kafka.server?",
		"--no-collector.lags":                                 "did you mean --no-collector.lag?",
		"--xyzzy=hunter2":                                     "unknown flag --xyzzy",
		"--web.telemetry-path=/":                              "taken by another page",
		"--web.route-prefix=/{x}":                             "not a plain path",
		"--web.external-url=example":                          "not a web address",
		"--web.config.file=nowhere":                           "--web.config.file: ",
		"--server.tls.enabled":                                "needs --server.tls.cert-file",
		"--config.file=nowhere":                               "--config.file: open nowhere",
	} {
		t.Run(args, func(t *testing.T) {
			_, err := load(strings.Fields(args)...)
			wantError(t, err, want)
		})
	}
}

func TestWebPaths(t *testing.T) {
	for args, want := range map[string][3]string{
		"": {"", "", "/metrics"},
		"--web.external-url=https://e/kafka/ --web.telemetry-path=m/": {"https://e/kafka", "/kafka", "/m"},
		"--web.external-url=https://e/kafka --web.route-prefix=/":     {"https://e/kafka", "", "/metrics"},
	} {
		flags, err := parse(strings.Fields(args)...)
		if got := [3]string{flags.Web.ExternalURL, flags.Web.RoutePrefix, flags.Web.TelemetryPath}; err != nil || got != want {
			t.Errorf("%q gives %q and %v, want %q", args, got, err, want)
		}
	}
}

func TestServerTLSAsksForACertificateAndRotatesItsOwn(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	own := authtest.Copy(t, ca.Issue(t, "old").BothFile, filepath.Join(t.TempDir(), "server.pem"))
	flags, _ := parse("--server.tls.enabled", "--server.tls.mutual-auth-enabled", "--server.tls.ca-file", ca.File, "--server.tls.cert-file", own, "--server.tls.key-file", own)
	cfg, err := flags.ServerTLS()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Listener = tls.NewListener(server.Listener, cfg)
	server.Start()
	defer server.Close()

	serverName := func(id authtest.Identity) string {
		cfg, err := config.TLS{CAFile: ca.File, CertFile: id.CertFile, KeyFile: id.KeyFile}.Load()
		if err != nil {
			t.Fatal(err)
		}
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+server.Listener.Addr().String(), http.NoBody)
		reply, err := (&http.Transport{TLSClientConfig: cfg, DisableKeepAlives: true}).RoundTrip(req)
		if err != nil {
			return "refused"
		}
		defer func() { _ = reply.Body.Close() }()
		return reply.TLS.PeerCertificates[0].Subject.CommonName
	}
	client := ca.Issue(t, "client")
	got := []string{serverName(authtest.Identity{}), serverName(authtest.NewAuthority(t, "other").Issue(t, "stranger")), serverName(client)}
	authtest.Copy(t, ca.Issue(t, "new").BothFile, own)
	if diff := cmp.Diff([]string{"refused", "refused", "old", "new"}, append(got, serverName(client))); diff != "" {
		t.Error(diff)
	}
}

func TestWhatKafkaExporterPutsUpWith(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	dir := filepath.Dir(ca.File)
	args := []string{
		"--tls.enabled", "--tls.ca-file=" + ca.File, "--tls.key-file=" + filepath.Join(dir, "key-file"), "--use.consumelag.zookeeper",
		"--sasl.enabled", "--sasl.handshake=false", "--sasl.mechanism=plain", "--sasl.username=me", "--sasl.password=a",
	}
	bothAbsent := append(slices.Clone(args), "--tls.cert-file="+filepath.Join(dir, "cert-file"))
	if got := mustLoad(t, bothAbsent...).Clusters[0]; got.TLS != (config.TLS{Enabled: true, CAFile: ca.File}) || !got.ZooKeeperOffsets {
		t.Errorf("got %+v", got)
	}
	if flags, _ := parse(bothAbsent...); len(flags.Warnings()) != 2 || !strings.Contains(flags.Warnings()[0], "no client certificate is sent") {
		t.Errorf("the warnings are %q", flags.Warnings())
	}
	_, err := load(append(args, "--tls.cert-file="+ca.Issue(t, "me").CertFile)...)
	wantError(t, err, "cannot read the key file")
}
