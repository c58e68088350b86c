package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/lab"
)

// A webVisitor asks a daemon for routes. A status of 0 means that the connection was refused.
type webVisitor struct {
	url      string
	tls      config.TLS
	password string
}

func (v webVisitor) status(t *testing.T, method, path string) int {
	t.Helper()
	request := try(http.NewRequestWithContext(t.Context(), method, v.url+path, http.NoBody))(t)
	if v.password != "" {
		request.SetBasicAuth("operator", v.password)
	}
	client := http.Client{Timeout: waitLimit, Transport: &http.Transport{TLSClientConfig: try(v.tls.Load())(t), DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	must(t, response.Body.Close())
	return response.StatusCode
}

// expectOnEveryRoute first waits for the daemon to give that status, as it must be ready to give 200.
func (v webVisitor) expectOnEveryRoute(t *testing.T, want int) {
	t.Helper()
	eventually(t, "/-/ready", func() error {
		if got := v.status(t, http.MethodGet, "/-/ready"); got != want {
			return fmt.Errorf("%+v gets status %d, want %d", v, got, want)
		}
		return nil
	})
	for _, route := range [][2]string{
		{"GET", "/"}, {"GET", "/metrics"}, {"GET", "/runbooks/KafkaUnreachable"}, {"GET", "/api/v1/findings"},
		{"GET", "/-/healthy"}, {"GET", "/healthz"}, {"POST", "/-/reload"},
	} {
		if got := v.status(t, route[0], route[1]); got != want {
			t.Errorf("%s: %+v gets status %d, want %d", route, v, got, want)
		}
	}
}

// startHTTPSDaemon stands in for startDaemon, which probes over plain HTTP. It returns the listen address.
func startHTTPSDaemon(t *testing.T, args ...string) string {
	t.Helper()
	addr := freeAddr(t)
	args = append(args, "--web.listen-address="+addr, "--web.enable-lifecycle", "--kafka.server="+muteBroker(t), "--poll.timeout=100ms")
	t.Cleanup(try(lab.StartProcess(exec.Command(binaryPath(t), args...), filepath.Join(t.TempDir(), "log")))(t).Kill)
	return addr
}

func TestWebConfigGuardsEveryRoute(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	id, hash := ca.Issue(t, "epochwatch"), try(bcrypt.GenerateFromPassword([]byte(rightPassword), bcrypt.MinCost))(t)
	addr := startHTTPSDaemon(t, "--web.config.file="+tempFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {operator: %q}\n", id.CertFile, id.KeyFile, hash)))

	trust := config.TLS{CAFile: ca.File}
	webVisitor{"https://" + addr, trust, rightPassword}.expectOnEveryRoute(t, http.StatusOK)
	webVisitor{"https://" + addr, trust, wrongPassword}.expectOnEveryRoute(t, http.StatusUnauthorized)
	webVisitor{"https://" + addr, trust, ""}.expectOnEveryRoute(t, http.StatusUnauthorized)
	if got := (webVisitor{"http://" + addr, trust, rightPassword}).status(t, http.MethodGet, "/metrics"); got == http.StatusOK {
		t.Error("/metrics is served over plain HTTP")
	}
}

func TestServerTLSFlagsGuardEveryRoute(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	server, client := ca.Issue(t, "epochwatch"), ca.Issue(t, "prometheus")
	addr := startHTTPSDaemon(t, "--server.tls.enabled=true", "--server.tls.mutual-auth-enabled=true",
		"--server.tls.ca-file="+ca.File, "--server.tls.cert-file="+server.CertFile, "--server.tls.key-file="+server.KeyFile)

	webVisitor{url: "https://" + addr, tls: config.TLS{CAFile: ca.File, CertFile: client.CertFile, KeyFile: client.KeyFile}}.expectOnEveryRoute(t, http.StatusOK)
	webVisitor{url: "https://" + addr, tls: config.TLS{CAFile: ca.File}}.expectOnEveryRoute(t, 0)
}
