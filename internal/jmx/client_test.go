package jmx

import (
	"context"
	"crypto/sha1"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func startAgent(t *testing.T) (*agent, Config) {
	t.Helper()
	a := &agent{}
	port := listen(t, nil, a.serve)
	a.with(func() { a.advertised = port })
	return a, Config{Host: "127.0.0.1", Port: port}
}

func readWithin(c *Client, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	values, err := c.Read(ctx, Attribute{"a:b=c", "x"})
	if err == nil && values[0].Text != "x" {
		return errors.New("wrong value")
	}
	return err
}

func read(c *Client) error { return readWithin(c, time.Minute) }

func mustRead(t *testing.T, c *Client) {
	t.Helper()
	if err := read(c); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestPipelineKeepsOrderAndOutrunsSocketBuffers(t *testing.T) {
	_, cfg := startAgent(t)
	attributes := []Attribute{{"a:b=c", "missing"}}
	for i := range 10_000 {
		attributes = append(attributes, Attribute{"a:b=c", strconv.Itoa(i) + strings.Repeat("x", 1000)})
	}
	values, err := New(cfg).Read(t.Context(), attributes...)
	if err != nil {
		t.Fatal(err)
	}
	if values[0] != (Value{}) {
		t.Errorf("a missing attribute reads as %+v", values[0])
	}
	for i := 1; i < len(values); i++ {
		if values[i].Text != attributes[i].Name {
			t.Fatalf("value %d is %.10q", i, values[i].Text)
		}
	}
}

func TestQuery(t *testing.T) {
	_, cfg := startAgent(t)
	got, err := New(cfg).Query(t.Context(), "a:b=c", "d:e=\x00é😀")
	if err != nil || !slices.Equal(slices.Concat(got...), []Name{"a:b=c", "d:e=\x00é😀"}) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestFailingGetterIsAnErrorNotAnAbsence(t *testing.T) {
	_, cfg := startAgent(t)
	_, err := New(cfg).Read(t.Context(), Attribute{"a:b=c", "broken"})
	wantError(t, err, "the getter failed")
}

func TestLeavesNothingInTheJVM(t *testing.T) {
	a, cfg := startAgent(t)
	c := New(cfg)
	for range 20 {
		mustRead(t, c)
	}
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	a.with(func() {
		if a.logins != 1 || a.dialed != 1 || a.unacked != 0 || len(a.sessions) != 0 {
			t.Errorf("%d logins, %d connections, %d stubs unacknowledged, %d sessions open", a.logins, a.dialed, a.unacked, len(a.sessions))
		}
	})
}

func TestExpiredSessionIsReplacedWithinTheCall(t *testing.T) {
	a, cfg := startAgent(t)
	c := New(cfg)
	mustRead(t, c)
	a.with(func() { clear(a.sessions) })
	mustRead(t, c)
}

func TestTimeoutKeepsTheSession(t *testing.T) {
	a, cfg := startAgent(t)
	c := New(cfg)
	mustRead(t, c)
	a.with(func() { a.frozen = true })
	wantError(t, readWithin(c, 50*time.Millisecond), "no answer in time")
	a.with(func() { a.frozen = false })
	mustRead(t, c)
	a.with(func() {
		if a.logins != 1 {
			t.Errorf("%d logins, and each leaves a thread behind", a.logins)
		}
	})
}

func TestPasswordIsReadForEachSessionAndNeverShown(t *testing.T) {
	a, cfg := startAgent(t)
	a.with(func() { a.password = "new-secret" })
	wantError(t, read(New(cfg)), "no username is set")

	var password string
	cfg.Username, cfg.Password = "monitor", func() (string, error) { return password, nil }
	c := New(cfg)
	for given, want := range map[string]string{"old-secret": "wrong username or password", "quoted-back": "no such token"} {
		password = given
		err := read(c)
		wantError(t, err, want)
		if strings.Contains(err.Error(), password) {
			t.Errorf("the password is in %q", err)
		}
	}
	password = "new-secret"
	mustRead(t, c)
}

func TestConnectorPortOverride(t *testing.T) {
	a, cfg := startAgent(t)
	a.with(func() { a.advertised = closedPort(t) })
	wantError(t, read(New(cfg)), "?rmi-port=")
	cfg.ConnectorPort = listen(t, nil, a.serve)
	mustRead(t, New(cfg))
}

func TestTLS(t *testing.T) {
	server, trusting := certificates(t)
	stranger := func() (*tls.Config, error) { return &tls.Config{ServerName: "127.0.0.1"}, nil }
	misnamed := func() (*tls.Config, error) {
		cfg, err := trusting()
		cfg.ServerName = "other.test"
		return cfg, err
	}
	mutual := server.Clone()
	mutual.ClientAuth = tls.RequireAnyClientCert
	for name, tc := range map[string]struct {
		registry, connector *tls.Config
		client              func() (*tls.Config, error)
		plainRegistry       bool
		want                string
	}{
		"everywhere":                {server, server, trusting, false, ""},
		"behind a plain registry":   {nil, server, trusting, true, ""},
		"plain registry not stated": {nil, server, trusting, false, "add ?registry=plain"},
		"not asked for":             {nil, server, nil, false, "use jmxs://"},
		"plain connector":           {nil, nil, trusting, true, "no password was sent"},
		"unknown authority":         {server, server, stranger, false, "unknown authority"},
		"another name":              {server, server, misnamed, false, "server name"},
		"no client certificate":     {mutual, mutual, trusting, false, "client certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			a := &agent{}
			if tc.connector != nil {
				a.factory = tlsFactory
			}
			connector := listen(t, tc.connector, a.serve)
			a.with(func() { a.advertised = connector })
			c := New(Config{Host: "127.0.0.1", Port: listen(t, tc.registry, a.serve), Username: "u", TLS: tc.client, PlainRegistry: tc.plainRegistry})
			if tc.want == "" {
				mustRead(t, c)
				return
			}
			wantError(t, read(c), tc.want)
			a.with(func() {
				if a.logins != 0 {
					t.Error("the password was sent")
				}
			})
		})
	}
}

func TestMethodHashes(t *testing.T) {
	const name, subject = "Ljavax/management/ObjectName;", "Ljavax/security/auth/Subject;"
	for want, signature := range map[method]string{
		methodLookup:       "lookup(Ljava/lang/String;)Ljava/rmi/Remote;",
		methodNewClient:    "newClient(Ljava/lang/Object;)Ljavax/management/remote/rmi/RMIConnection;",
		methodQueryNames:   "queryNames(" + name + "Ljava/rmi/MarshalledObject;" + subject + ")Ljava/util/Set;",
		methodGetAttribute: "getAttribute(" + name + "Ljava/lang/String;" + subject + ")Ljava/lang/Object;",
		methodClose:        "close()V",
	} {
		sum := sha1.Sum(call{}.string(signature)[1:])
		if got := method(binary.LittleEndian.Uint64(sum[:])); got != want {
			t.Errorf("%s hashes to %d, not %d", signature, got, want)
		}
	}
}

func TestNameKey(t *testing.T) {
	const name Name = `d:a=1,client-id="x,b=\"y\"\n\*",b=2`
	for key, want := range map[string]string{"a": "1", "client-id": "x,b=\"y\"\n*", "b": "2", "id": ""} {
		if got := name.Key(key); got != want {
			t.Errorf("Key(%q) = %q, want %q", key, got, want)
		}
	}
}
