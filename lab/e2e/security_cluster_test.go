package e2e

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/jmx"
	"github.com/epochwatch/epochwatch/lab"
)

// Every secret in these tests starts with secretMark, so that one search finds any leak.
const (
	secretMark    = "hunter"
	rightPassword = secretMark + "2 right+&%"
	wrongPassword = secretMark + "2-wrong"
)

// securedCluster is one broker with the authorizer on and a listener for each way of connecting.
// The user "watcher" has the documented ACLs. The group "readers" is 7 records behind on "orders".
type securedCluster struct {
	*lab.Cluster
	admin  *kadm.Client
	ca     *authtest.Authority
	issuer *authtest.Issuer
}

// loginLifetime is how long the BRIEF listener's logins and the issuer's tokens last.
const loginLifetime = 6 * time.Second

func startSecuredCluster(t *testing.T) securedCluster {
	t.Helper()
	needsLab(t)
	c := securedCluster{ca: authtest.NewAuthority(t, "ca"), issuer: authtest.NewIssuer(t, rightPassword, loginLifetime)}
	const module = "org.apache.kafka.common.security."
	plainUsers := module + "plain.PlainLoginModule required"
	for _, user := range []string{"watcher", "limited"} {
		plainUsers += fmt.Sprintf(" user_%s=%q", user, rightPassword)
	}
	properties := map[string]string{
		"authorizer.class.name":                     "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                               "User:ANONYMOUS",
		"max.incremental.fetch.session.cache.slots": "123",

		"ssl.keystore.type": "PEM", "ssl.keystore.location": c.ca.Issue(t, "broker").BothFile,
		"ssl.truststore.type": "PEM", "ssl.truststore.location": c.ca.File,
		"ssl.principal.mapping.rules":          "RULE:^CN=(.*)$/$1/",
		"listener.name.mutual.ssl.client.auth": "required",

		"listener.name.login.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		"listener.name.login.plain.sasl.jaas.config":         plainUsers + ";",
		"listener.name.login.scram-sha-256.sasl.jaas.config": module + "scram.ScramLoginModule required;",
		"listener.name.login.scram-sha-512.sasl.jaas.config": module + "scram.ScramLoginModule required;",

		"listener.name.brief.sasl.enabled.mechanisms":                 "SCRAM-SHA-512",
		"listener.name.brief.scram-sha-512.sasl.jaas.config":          module + "scram.ScramLoginModule required;",
		"listener.name.brief.scram-sha-512.connections.max.reauth.ms": strconv.FormatInt(loginLifetime.Milliseconds(), 10),

		"listener.name.oauth.sasl.enabled.mechanisms":                        "OAUTHBEARER",
		"listener.name.oauth.oauthbearer.sasl.jaas.config":                   module + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		"listener.name.oauth.oauthbearer.sasl.server.callback.handler.class": module + "oauthbearer.OAuthBearerValidatorCallbackHandler",
		"listener.name.oauth.oauthbearer.connections.max.reauth.ms":          "3600000",
		"sasl.oauthbearer.jwks.endpoint.url":                                 c.issuer.KeysURL,
		"sasl.oauthbearer.expected.audience":                                 "kafka",
		"sasl.oauthbearer.expected.issuer":                                   "authtest",
	}
	c.Cluster = ownCluster(t, lab.Options{Properties: properties, Configure: func(n *lab.NodeConfig) error {
		n.JVMArgs = append(n.JVMArgs, "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+c.issuer.KeysURL)
		for name, protocol := range map[string]string{
			"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "BRIEF": "SASL_PLAINTEXT", "OAUTH": "SASL_PLAINTEXT",
		} {
			if _, err := n.AddListener(name, protocol); err != nil {
				return err
			}
		}
		return nil
	}})
	c.admin = kadm.NewClient(try(c.Client())(t))
	t.Cleanup(c.admin.Close)

	c.setSCRAM(t, "watcher", kadm.ScramSha256, rightPassword)
	c.setSCRAM(t, "watcher", kadm.ScramSha512, rightPassword)
	// The command of docs/security.md.
	try(c.Tool(t.Context(), "acls", strings.Fields("--add --allow-principal User:watcher --operation Describe --cluster --topic=* --group=*")...))(t)
	leaveReadersBehind(t, c.Cluster)
	return c
}

func leaveReadersBehind(t *testing.T, c *lab.Cluster) {
	t.Helper()
	must(t, c.CreateTopic(t.Context(), "orders", 1, 1))
	must(t, c.Produce(t.Context(), "orders", 0, 10))
	must(t, c.Commit(t.Context(), "readers", "orders", 0, 3, -1))
}

// waitReadersLag shows that a daemon has logged in and read the cluster.
func waitReadersLag(d *daemon) scraped {
	d.t.Helper()
	return d.waitValue(7, "kafka_consumergroup_lag_sum", "consumergroup", "readers", "topic", "orders")
}

func (c securedCluster) setSCRAM(t *testing.T, user string, mechanism kadm.ScramMechanism, password string) {
	t.Helper()
	altered := try(c.admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}}))(t)
	must(t, altered.Error())
}

func (c securedCluster) allow(t *testing.T, user string, resources *kadm.ACLBuilder, operation kadm.ACLOperation) {
	t.Helper()
	acls := resources.ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:" + user).Operations(operation)
	for _, created := range try(c.admin.CreateACLs(t.Context(), acls))(t) {
		must(t, created.Err)
	}
}

// server is the flag for one of the broker's listeners.
func (c securedCluster) server(listener string) []string {
	return []string{"--kafka.server=" + c.Node(1).Listener(listener)}
}

// overTLS is server with the flags that trust the broker.
func (c securedCluster) overTLS(listener string) []string {
	return append(c.server(listener), "--tls.enabled", "--tls.ca-file="+c.ca.File)
}

func (c securedCluster) oauthFlags(secret, scope string) []string {
	return append(saslFlags("oauthbearer", "watcher", secret), "--sasl.oauthbearer-token-url="+c.issuer.TokenURL, "--sasl.oauthbearer-scopes="+scope)
}

func saslFlags(mechanism, user, password string) []string {
	return []string{"--sasl.enabled", "--sasl.mechanism=" + mechanism, "--sasl.username=" + user, "--sasl.password=" + password}
}

func certificateFlags(id authtest.Identity) []string {
	return []string{"--tls.cert-file=" + id.CertFile, "--tls.key-file=" + id.KeyFile}
}

// listenerCount reads one of the broker's own counts for a listener, such as successful-reauthentication-total.
func listenerCount(t *testing.T, c *lab.Cluster, listener, attribute string) (sum float64) {
	t.Helper()
	host, port, err := net.SplitHostPort(c.Node(1).JMXAddr)
	must(t, err)
	client := jmx.New(jmx.Config{Host: host, Port: try(strconv.Atoi(port))(t)})
	defer func() { _ = client.Close() }()
	for _, bean := range try(client.Query(t.Context(), jmx.Name("kafka.server:type=socket-server-metrics,listener="+listener+",networkProcessor=*")))(t)[0] {
		value := try(client.Read(t.Context(), jmx.Attribute{Bean: bean, Name: attribute}))(t)[0]
		if !value.IsNumber {
			t.Fatalf("%s has no number %s", bean, attribute)
		}
		sum += value.Number
	}
	return sum
}

// expectNoSecret searches all that a daemon shows for passwords, keys and tokens.
func expectNoSecret(t *testing.T, d *daemon) {
	t.Helper()
	shown := map[string]string{"the log": d.log()}
	for _, path := range []string{"/", "/metrics", "/api/v1/findings"} {
		_, shown[path] = d.get(path)
	}
	const tokenStart = "eyJhbGci" // {"alg, encoded
	for where, text := range shown {
		for _, mark := range []string{secretMark, tokenStart, "PRIVATE KEY"} {
			if at := strings.Index(text, mark); at >= 0 {
				t.Errorf("%s shows a secret: %s", where, text[max(0, at-200):min(len(text), at+50)])
			}
		}
	}
}
