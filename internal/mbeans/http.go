package mbeans

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/jmx/netfault"
)

// httpSource reads the Prometheus text of jmx_exporter, Strimzi's metrics reporter or Amazon MSK.
type httpSource struct {
	url     string
	options Options
	client  *http.Client
}

func newHTTPSource(u *url.URL, o Options) *httpSource {
	if u.Path == "" {
		u.Path = "/metrics"
	}
	// A dial outlives the request that began it, so it needs a limit of its own.
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	transport := &http.Transport{
		DialContext: dialer.DialContext,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			cfg, err := o.tlsFor(u.Hostname())
			if err != nil {
				return nil, settingsError{err}
			}
			return (&tls.Dialer{NetDialer: dialer, Config: cfg}).DialContext(ctx, network, address)
		},
		MaxResponseHeaderBytes: 64 << 10,
	}
	if o.Dial != nil {
		transport.DialContext = o.Dial
	}
	return &httpSource{url: u.String(), options: o, client: &http.Client{
		Transport: transport,
		// Following a redirect would let the endpoint send us, and the password, elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// settingsError marks a failure of our own files on its way through net/http.
type settingsError struct{ error }

func (s *httpSource) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

func (s *httpSource) ReadNode(ctx context.Context) (Node, error) {
	page := newNodePage()
	if err := s.scrape(ctx, page); err != nil {
		return Node{}, err
	}
	return page.node()
}

func (s *httpSource) ReadConsumers(ctx context.Context) ([]Consumer, error) {
	page := newConsumerPage()
	if err := s.scrape(ctx, page); err != nil {
		return nil, err
	}
	return page.consumers()
}

func (s *httpSource) scrape(ctx context.Context, p page) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return errors.New("not a valid metrics URL")
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4") // the transport asks for gzip, and unpacks it
	request.Header.Set("User-Agent", "epochwatch")
	if s.options.Username != "" {
		password, err := s.options.password()
		if err != nil {
			return err
		}
		request.SetBasicAuth(s.options.Username, password)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return s.explainRequest(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return s.explainStatus(response.StatusCode)
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return errors.New("the URL serves a web page, not Prometheus text: check its path, which is usually /metrics")
	}
	return explainBody(scanText(&boundedReader{r: response.Body, limit: s.options.MaxBytes}, p))
}

func (s *httpSource) explainRequest(err error) error {
	var settings settingsError
	if errors.As(err, &settings) {
		return settings.error
	}
	explained := netfault.Explain(err)
	var unexplained *url.Error
	switch {
	case errors.Is(explained, netfault.ErrRefused):
		return fmt.Errorf("%w; check that the JVM is running, with its metrics endpoint on it", explained)
	case errors.Is(explained, netfault.ErrNotTLS), errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w: use http:// in place of https://", netfault.ErrNotTLS)
	case errors.Is(explained, netfault.ErrTimeout) && strings.HasPrefix(s.url, "https:"):
		// The JDK's HTTP server takes a TLS handshake for the start of a long request line.
		return fmt.Errorf("%w, or the port needs http:// in place of https://", explained)
	case errors.Is(explained, netfault.ErrClosed), errors.As(explained, &unexplained):
		// net/http would quote the URL and the bytes that it could not parse.
		return errors.New("the port hangs up or does not speak HTTP: check that it is the metrics port; for a JMX port use jmx://, and for TLS https://")
	}
	return explained
}

func (s *httpSource) explainStatus(code int) error {
	advice := "look in the JVM's log"
	switch {
	case code == http.StatusUnauthorized && s.options.Username == "":
		advice = "it requires a username and password, and no username is set"
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		advice = "wrong username or password, or this client is not allowed"
	case code == http.StatusNotFound:
		advice = "check the URL's path, which is usually /metrics"
	case code == http.StatusBadRequest:
		advice = "check whether it needs https://"
	case code/100 == 3:
		advice = "redirects are not followed, so give the final URL"
	}
	return fmt.Errorf("the endpoint answered HTTP %d %s: %s", code, http.StatusText(code), advice)
}

func explainBody(err error) error {
	var corrupt flate.CorruptInputError
	if errors.As(err, &corrupt) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) {
		return errors.New("the metrics page is not valid gzip: check any proxy in front of the endpoint")
	}
	return netfault.Explain(err)
}

// boundedReader fails past its limit, where io.LimitReader would pass a part off as the whole.
type boundedReader struct {
	r           io.Reader
	read, limit int
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if b.read += n; b.read > b.limit {
		return 0, fmt.Errorf("the metrics page is larger than the limit of %d bytes: "+
			"drop per-partition MBeans at the endpoint, or raise the limit on replies", b.limit)
	}
	return n, err
}
