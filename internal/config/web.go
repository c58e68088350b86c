package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"
	"go.yaml.in/yaml/v3"
)

// Web holds the settings of the HTTP server.
type Web struct {
	// Toolkit has the listen addresses and the web config file.
	Toolkit *web.FlagConfig
	// TelemetryPath starts with a slash, and is relative to RoutePrefix.
	TelemetryPath string
	// ExternalURL is empty, or an absolute URL with no slash at its end.
	ExternalURL string
	// RoutePrefix is empty, or a path such as /kafka with no slash at its end.
	RoutePrefix     string
	EnableLifecycle bool
	// MaxRequests bounds the scrapes under way. 0 is no limit.
	MaxRequests uint16

	// ownURL stands in for ExternalURL in the daemon.
	ownURL    string
	serverTLS serverTLS
}

// serverTLS holds kafka_exporter's flags for serving HTTPS.
type serverTLS struct {
	enabled, mutual           bool
	caFile, certFile, keyFile string
}

func (w *Web) register(app *kingpin.Application) {
	w.Toolkit = kingpinflag.AddFlags(app, ":9308")
	app.Flag("web.telemetry-path", "Path under which to serve metrics.").Default("/metrics").StringVar(&w.TelemetryPath)
	app.Flag("web.external-url", "URL at which people reach epochwatch, for the links in alerts.").PlaceHolder("URL").StringVar(&w.ExternalURL)
	app.Flag("web.route-prefix", "Path in front of every route. Default: the path of --web.external-url.").PlaceHolder("PATH").StringVar(&w.RoutePrefix)
	app.Flag("web.max-requests", "Most scrapes to serve at once; 0 is no limit.").Default("40").Uint16Var(&w.MaxRequests)
	app.Flag("web.enable-lifecycle", "Allow a reload by POST /-/reload.").BoolVar(&w.EnableLifecycle)

	t := &w.serverTLS
	app.Flag("server.tls.enabled", "Serve HTTPS.").Hidden().BoolVar(&t.enabled)
	app.Flag("server.tls.mutual-auth-enabled", "Require a client certificate.").Hidden().BoolVar(&t.mutual)
	app.Flag("server.tls.ca-file", "PEM authorities that sign client certificates.").Hidden().StringVar(&t.caFile)
	app.Flag("server.tls.cert-file", "PEM certificate of the web server.").Hidden().StringVar(&t.certFile)
	app.Flag("server.tls.key-file", "PEM key of the web server.").Hidden().StringVar(&t.keyFile)

	app.Action(func(*kingpin.ParseContext) error { return w.finish() })
}

// plainPath leaves out the characters that mean something in an http.ServeMux pattern.
var plainPath = regexp.MustCompile(`^[A-Za-z0-9/._~:@+-]*$`)

func (w *Web) finish() error {
	if w.ExternalURL != "" {
		if err := checkHTTPURL(w.ExternalURL, "remove it, as this URL is sent out in alerts"); err != nil {
			return fmt.Errorf("--web.external-url: %w", err)
		}
		if strings.Contains(w.ExternalURL, "{{") {
			return errors.New("--web.external-url holds a template: give a fixed address")
		}
		w.ExternalURL = strings.TrimRight(w.ExternalURL, "/")
		if u, err := url.Parse(w.ExternalURL); err == nil {
			w.RoutePrefix = cmp.Or(w.RoutePrefix, u.Path)
		}
	}
	w.RoutePrefix = strings.TrimSuffix(path.Clean("/"+w.RoutePrefix), "/")
	w.TelemetryPath = path.Clean("/" + cmp.Or(w.TelemetryPath, "metrics"))

	first, _, _ := strings.Cut(w.TelemetryPath[1:], "/")
	switch {
	case !plainPath.MatchString(w.RoutePrefix):
		return fmt.Errorf("--web.route-prefix: %q is not a plain path: write it like /kafka", w.RoutePrefix)
	case !plainPath.MatchString(w.TelemetryPath):
		return fmt.Errorf("--web.telemetry-path: %q is not a plain path: write it like /metrics", w.TelemetryPath)
	case slices.Contains([]string{"", "-", "healthz", "runbooks"}, first) || pageRoute.MatchString(w.TelemetryPath):
		return fmt.Errorf("--web.telemetry-path: %s is taken by another page: use one like /metrics", w.TelemetryPath)
	}
	return nil
}

var pageRoute = regexp.MustCompile(`^/(incidents|topic|broker|api/v1/(clusters|findings|alerts|events|incidents|groups|topics|brokers))$`)

// LinkToHost makes links lead to this host and the port that is listened on, unless an external URL is given.
func (w *Web) LinkToHost(host string) {
	_, port, _ := net.SplitHostPort((*w.Toolkit.WebListenAddresses)[0])
	var file struct {
		TLS *struct{} `yaml:"tls_server_config"`
	}
	if text, err := readFile(*w.Toolkit.WebConfigFile, maxFileBytes); err == nil {
		_ = yaml.Unmarshal(text, &file) // checkWeb reports a bad file
	}
	scheme := "http://"
	if w.serverTLS.enabled || file.TLS != nil {
		scheme = "https://"
	}
	w.ownURL = scheme + net.JoinHostPort(host, cmp.Or(port, "9308")) + w.RoutePrefix
}

// ServerTLS returns the listener's TLS settings from kafka_exporter's --server.tls flags, or nil when they are off.
// The files are checked now and read again for each connection.
func (f *Flags) ServerTLS() (*tls.Config, error) {
	t := f.Web.serverTLS
	switch {
	case !t.enabled:
		return nil, nil //nolint:nilnil // to net/http, a nil config means plain HTTP
	case *f.Web.Toolkit.WebConfigFile != "":
		return nil, errors.New("--server.tls.enabled cannot be combined with --web.config.file: move the certificate to that file's tls_server_config")
	case t.certFile == "" || t.keyFile == "":
		return nil, errors.New("--server.tls.enabled needs --server.tls.cert-file and --server.tls.key-file")
	case t.mutual && t.caFile == "":
		return nil, errors.New("--server.tls.mutual-auth-enabled needs --server.tls.ca-file")
	}
	cfg, err := t.load()
	if err != nil {
		return nil, fmt.Errorf("--server.tls.enabled: %w", err)
	}
	cfg.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return t.load() }
	return cfg, nil
}

func (t serverTLS) load() (*tls.Config, error) {
	pair, err := loadKeyPair(t.certFile, t.keyFile)
	if err != nil {
		return nil, err
	}
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	if t.mutual {
		cfg.ClientAuth = tls.RequireAndVerifyClientCert
		if cfg.ClientCAs, err = loadAuthorities(t.caFile); err != nil {
			return nil, err
		}
	}
	return cfg, nil
}

// checkWeb finds what would otherwise stop the server only once it listens.
func (f *Flags) checkWeb(at place) {
	for _, address := range *f.Web.Toolkit.WebListenAddresses {
		if _, _, err := net.SplitHostPort(address); err != nil && !strings.HasPrefix(address, "vsock://") {
			at.failf("--web.listen-address: %q is not an address: write it like :9308 or 127.0.0.1:9308", address)
		}
	}
	_, err := f.ServerTLS()
	at.fail(err)
	if err := web.Validate(*f.Web.Toolkit.WebConfigFile); err != nil {
		at.failf("--web.config.file: %w", err)
	}
}
