package mbeans

import (
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func open(t *testing.T, address string, o Options) Source {
	t.Helper()
	source, err := Open(address, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	return source
}

func TestHTTPSWithGzipAndRotatedSecrets(t *testing.T) {
	text := scheme(t, "rules")
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "monitor" || password != "new" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.URL.Path != "/metrics" || r.Header.Get("Accept-Encoding") != "gzip" {
			t.Errorf("asked for %s with %v", r.URL, r.Header)
		}
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = io.WriteString(zipped, text)
		_ = zipped.Close()
	}))
	defer server.Close()

	password, roots, filesErr := "old", x509.NewCertPool(), errors.New("no such file")
	source := open(t, server.URL, Options{
		Username: "monitor",
		Password: func() (string, error) { return password, nil },
		TLS:      func() (*tls.Config, error) { return &tls.Config{RootCAs: roots}, filesErr },
	})
	for _, step := range []struct {
		want string
		fix  func()
	}{
		{"TLS files: no such file", func() { filesErr = nil }},
		{"unknown authority", func() { roots.AddCert(server.Certificate()) }},
		{"wrong username or password", func() { password = "new" }},
	} {
		_, err := source.ReadNode(t.Context())
		wantError(t, err, step.want)
		step.fix()
	}
	if n, err := source.ReadNode(t.Context()); err != nil || n.Sessions.V != 21 {
		t.Fatalf("%+v, %v", n, err)
	}
}

func TestHTTPFaults(t *testing.T) {
	serve := func(h http.HandlerFunc) string {
		server := httptest.NewServer(h)
		t.Cleanup(server.Close)
		return server.URL + "/metrics?token=s3cr"
	}
	raw := func(answer string) string {
		return serve(func(w http.ResponseWriter, _ *http.Request) {
			c, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(c, answer)
			_ = c.Close()
		})
	}
	closed := httptest.NewServer(nil)
	defer closed.Close()
	const ok = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
	cases := map[string]struct{ url, want string }{
		"closed":    {closed.URL, "connection refused"},
		"not found": {serve(http.NotFound), "HTTP 404"},
		"no login":  {raw("HTTP/1.1 401 No\r\n\r\n"), "no username is set"},
		"redirect":  {raw("HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n"), "not followed"},
		"hangs up":  {raw(""), "use jmx://"},
		"not HTTP":  {raw("\x4E\x00\x01\n"), "does not speak HTTP"},
		"not TLS":   {strings.Replace(serve(http.NotFound), "http:", "https:", 1), "use http://"},
		"web page":  {raw(ok + "Content-Type: text/html\r\n\r\n"), "web page"},
		"cut off":   {raw(ok + "Content-Length: 99999999999\r\n\r\nkafka_server_x 1\n"), "closed before a whole answer"},
		"bad gzip":  {raw(ok + "Content-Encoding: gzip\r\n\r\nkafka_server_x 1\n"), "not valid gzip"},
		"gzip bomb": {serve(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, strings.Repeat("#", 2<<20))
			_ = zipped.Close()
		}), "larger than the limit"},
	}
	closed.Close()
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			source := open(t, tc.url, Options{MaxBytes: 1 << 20})
			_, first := source.ReadNode(t.Context())
			wantError(t, first, tc.want)
			_, second := source.ReadNode(t.Context())
			if second == nil || second.Error() != first.Error() || strings.Contains(first.Error(), "s3cr") {
				t.Errorf("first %q, then %q", first, second)
			}
		})
	}
}

func TestHTTPStallEndsAtTheDeadline(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	for _, path := range []string{"/header", "/body"} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := open(t, server.URL+path, Options{}).ReadNode(ctx)
		cancel()
		wantError(t, err, "no answer in time")
	}
}
