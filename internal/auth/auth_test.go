package auth_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/epochwatch/epochwatch/internal/auth"
	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

const secret = "hunter2 +&%"

func mechanism(t *testing.T, settings config.SASL) sasl.Mechanism {
	t.Helper()
	m, err := auth.Mechanism(settings)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func start(t *testing.T, m sasl.Mechanism, host string) (sasl.StateMachine, string) {
	t.Helper()
	steps, message, err := m.Start(sasl.WithMetadata(t.Context(), &sasl.Metadata{Host: host, Port: 9092}))
	if err != nil {
		t.Fatal(err)
	}
	return steps, string(message)
}

// startFails checks that a login fails within limit, names its cause and keeps the secret.
func startFails(t *testing.T, m sasl.Mechanism, limit time.Duration, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	_, _, err := m.Start(sasl.WithMetadata(ctx, &sasl.Metadata{Host: "localhost", Port: 9092}))
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v, want an error with %q and no secret", err, want)
	}
}

// silentPort accepts connections and never answers.
func silentPort(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestNoMechanism(t *testing.T) {
	if m := mechanism(t, config.SASL{}); m != nil {
		t.Errorf("got %v, want nil", m)
	}
	if _, err := auth.Mechanism(config.SASL{Mechanism: "digest-md5"}); err == nil {
		t.Error("an unknown mechanism was accepted")
	}
}

func TestPasswordIsReadAtEachLogin(t *testing.T) {
	file := filepath.Join(t.TempDir(), "password")
	m := mechanism(t, config.SASL{Mechanism: "plain", Username: "me", Password: config.Secret{File: file}})
	startFails(t, m, time.Minute, "no such file")
	for _, password := range []string{"first", "second"} {
		authtest.Write(t, file, password+"\n")
		if _, got := start(t, m, "b"); got != "\x00me\x00"+password {
			t.Errorf("sent %q for %s", got, password)
		}
	}
}

func TestSCRAMKeepsAForbiddenPasswordOutOfItsError(t *testing.T) {
	m := mechanism(t, config.SASL{Mechanism: config.ScramSHA512, Username: "me", Password: config.SecretValue("hunter\x07")})
	startFails(t, m, time.Minute, "control character")
}

func TestCertificatesAreReadAtEachDial(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	file := filepath.Join(t.TempDir(), "client.pem")
	settings := config.TLS{CAFile: ca.File, CertFile: file, KeyFile: file}
	if _, err := auth.TLS(settings); err == nil {
		t.Error("a missing certificate was accepted")
	}
	authtest.Copy(t, ca.Issue(t, "old").BothFile, file)
	current, err := auth.TLS(settings)
	if err != nil {
		t.Fatal(err)
	}
	authtest.Copy(t, ca.Issue(t, "new").BothFile, file)
	cfg, err := current()
	if err != nil {
		t.Fatal(err)
	}
	if got := cfg.Certificates[0].Leaf.Subject.CommonName; got != "new" {
		t.Errorf("presents the certificate %q, want the new one", got)
	}
}

func oauth(tokenURL, clientSecret string) config.SASL {
	return config.SASL{
		Mechanism: config.OAuthBearer, Username: "client", Password: config.SecretValue(clientSecret),
		OAuth: config.OAuth{TokenURL: tokenURL},
	}
}

func TestOAuthSharesATokenUntilItIsRefused(t *testing.T) {
	issuer := authtest.NewIssuer(t, secret, time.Hour)
	settings := oauth(issuer.TokenURL, secret)
	settings.OAuth.Extensions = map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}
	m := mechanism(t, settings)

	var logins sync.WaitGroup
	for range 10 {
		logins.Go(func() { _, _, _ = m.Start(t.Context()) })
	}
	logins.Wait()
	steps, message := start(t, m, "b")
	tokens := issuer.Tokens()
	if len(tokens) != 1 {
		t.Fatalf("11 logins took %d tokens, want 1", len(tokens))
	}
	if want := "n,,\x01auth=Bearer " + tokens[0] + "\x01identityPoolId=pool-2\x01logicalCluster=lkc-1\x01\x01"; message != want {
		t.Errorf("sent %q, want %q", message, want)
	}

	if done, answer, err := steps.Next(t.Context(), []byte(`{"status":"invalid_token"}`)); done || string(answer) != "\x01" || err != nil {
		t.Errorf("answered a refusal with %v, %q, %v", done, answer, err)
	}
	if _, next := start(t, m, "b"); next == message {
		t.Error("the refused token was sent again")
	}
}

func TestOAuthSendsParametersToAPrivateHTTPSEndpoint(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	id := ca.Issue(t, "idp")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"access_token":"` + r.PostFormValue("audience") + "/" + r.PostFormValue("scope") + `"}`))
	}))
	var err error
	if server.TLS, err = (config.TLS{CertFile: id.CertFile, KeyFile: id.KeyFile}).Load(); err != nil {
		t.Fatal(err)
	}
	server.StartTLS()
	defer server.Close()

	settings := oauth(server.URL, secret)
	startFails(t, mechanism(t, settings), time.Minute, "not trusted")
	settings.OAuth.TLS.CAFile = ca.File
	settings.OAuth.Scopes, settings.OAuth.Parameters = []string{"a", "b"}, map[string]string{"audience": "kafka"}
	if _, got := start(t, mechanism(t, settings), "b"); !strings.Contains(got, "Bearer kafka/a b\x01") {
		t.Errorf("sent %q", got)
	}
}

func TestOAuthFailuresNameTheirCause(t *testing.T) {
	issuer := authtest.NewIssuer(t, "another", time.Hour)
	mux := http.NewServeMux()
	mux.Handle("/moved", http.RedirectHandler(issuer.TokenURL, http.StatusTemporaryRedirect))
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>" + secret)) })
	server := httptest.NewServer(mux)
	defer server.Close()

	for tokenURL, want := range map[string]string{
		issuer.TokenURL + "?key=hunter3": "HTTP 401 invalid_client: check the client id and secret",
		server.URL + "/missing":          "HTTP 404: check the token URL",
		server.URL + "/moved":            "HTTP 307",
		server.URL + "/page":             "without an access token",
	} {
		startFails(t, mechanism(t, oauth(tokenURL, secret)), time.Minute, want)
	}
	startFails(t, mechanism(t, oauth("http://"+silentPort(t)+"/?key=hunter3", secret)), 100*time.Millisecond, "deadline exceeded")
}
