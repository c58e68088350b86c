package mbeans

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/jmx"
)

const defaultMaxBytes = 128 << 20

// Options secure and bound a Source. The functions may be nil. They are called for each
// new session, so that rotated secrets and certificates are picked up.
type Options struct {
	Username string
	Password func() (string, error)
	TLS      func() (*tls.Config, error)
	// MaxBytes bounds one reading. Zero means 128 MiB.
	MaxBytes int
	// Dial replaces the network for http:// endpoints, if set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Open checks an endpoint's address and returns its Source, without connecting. The forms are
// http(s)://HOST:PORT/PATH and jmx(s)://HOST:PORT, the latter with the options rmi-port=PORT and registry=plain.
func Open(address string, o Options) (Source, error) {
	// These errors never quote the address, which may hold a password.
	const forms = "write jmx://HOST:PORT, jmxs://HOST:PORT or http(s)://HOST:PORT/metrics"
	address = strings.TrimSpace(address)
	if strings.HasPrefix(address, "service:jmx:") {
		return nil, errors.New("a JMX service URL is not needed: write jmx://HOST:PORT, with the registry's host and port")
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "":
		return nil, errors.New("not a metrics URL: " + forms)
	case u.User != nil:
		return nil, errors.New("a metrics URL must not hold a login, as URLs are logged: use the metrics username and password settings")
	case strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "["):
		return nil, errors.New("an IPv6 address in a metrics URL needs brackets, as in jmx://[::1]:9999")
	}
	if o.MaxBytes <= 0 {
		o.MaxBytes = defaultMaxBytes
	}
	switch u.Scheme {
	case "jmx", "jmxs":
		cfg, err := jmxConfig(u, o)
		if err != nil {
			return nil, err
		}
		return &jmxSource{client: jmx.New(cfg)}, nil
	case "http", "https":
		if _, err := parsePort(u.Port()); err != nil && u.Port() != "" {
			return nil, err
		}
		return newHTTPSource(u, o), nil
	}
	return nil, fmt.Errorf("unknown scheme %q in a metrics URL: %s", u.Scheme, forms)
}

func jmxConfig(u *url.URL, o Options) (cfg jmx.Config, err error) {
	cfg = jmx.Config{Host: u.Hostname(), Username: o.Username, Password: o.password, MaxBytes: o.MaxBytes}
	if u.Scheme == "jmxs" {
		cfg.TLS = func() (*tls.Config, error) { return o.tlsFor(u.Hostname()) }
	}
	if u.Port() == "" {
		return cfg, errors.New("a JMX URL needs the JVM's JMX_PORT, as in jmx://{host}:9999")
	}
	if cfg.Port, err = parsePort(u.Port()); err != nil {
		return cfg, err
	}
	if u.Path != "" && u.Path != "/" && u.Path != "/jmxrmi" {
		return cfg, errors.New("a JMX URL takes no path: write jmx://HOST:PORT, or http://HOST:PORT/PATH for Prometheus text")
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return cfg, errors.New("the options of a JMX URL are written ?rmi-port=PORT&registry=plain")
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch name {
		case "rmi-port":
			if cfg.ConnectorPort, err = parsePort(options.Get(name)); err != nil {
				return cfg, fmt.Errorf("rmi-port: %w", err)
			}
		case "registry":
			if options.Get(name) != "plain" || cfg.TLS == nil {
				return cfg, errors.New("the registry option has one use: jmxs://HOST:PORT?registry=plain")
			}
			cfg.PlainRegistry = true
		default:
			return cfg, fmt.Errorf("unknown option %q in a JMX URL: the options are rmi-port=PORT and registry=plain", name)
		}
	}
	return cfg, nil
}

func parsePort(s string) (int, error) {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port must be a number from 1 to 65535")
	}
	return int(port), nil
}

func (o Options) password() (string, error) {
	if o.Password == nil {
		return "", nil
	}
	password, err := o.Password()
	if err != nil {
		return "", fmt.Errorf("reading the metrics password: %w", err)
	}
	return password, nil
}

// tlsFor never returns a nil configuration, which would mean plaintext.
func (o Options) tlsFor(host string) (*tls.Config, error) {
	cfg := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.TLS != nil {
		given, err := o.TLS()
		if err != nil {
			return nil, fmt.Errorf("reading the metrics TLS files: %w", err)
		}
		if given != nil {
			cfg = given.Clone()
		}
	}
	if cfg.ServerName == "" {
		cfg.ServerName = host
	}
	return cfg, nil
}
