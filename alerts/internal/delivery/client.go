package delivery

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/auth"
	"github.com/epochwatch/epochwatch/internal/config"
)

// Client posts to one Alertmanager's v2 API.
type Client struct {
	// Name is the address without credentials, fit for logs and labels.
	Name     string
	endpoint string
	settings config.Alertmanager
	tls      func() (*tls.Config, error)
	timeout  time.Duration
	// Dial replaces the network, if set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// NewClient fails on an address or TLS files that cannot be used.
func NewClient(settings config.Alertmanager, timeout time.Duration) (*Client, error) {
	address, err := url.Parse(strings.TrimRight(settings.URL, "/"))
	if err != nil {
		return nil, errors.New("an Alertmanager's address is not a URL") // the parser's error would quote a password
	}
	name := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	c := &Client{Name: name.String(), endpoint: address.JoinPath("api/v2/alerts").String(), settings: settings, timeout: timeout}
	if address.Scheme == "https" {
		settings.TLS.Enabled = true
		if c.tls, err = auth.TLS(settings.TLS); err != nil {
			return nil, fmt.Errorf("TLS for Alertmanager %s: %w", c.Name, err)
		}
	}
	return c, nil
}

// statusError is a reply other than success.
type statusError struct {
	code int
	body string
}

func (e *statusError) Error() string {
	hint := ""
	switch {
	case e.code == http.StatusUnauthorized || e.code == http.StatusForbidden:
		hint = "; check its username and password, or bearer_token"
	case e.code == http.StatusNotFound || e.code/100 == 3:
		hint = "; check the scheme and path prefix of its URL"
	}
	return fmt.Sprintf("answered %d %s %q%s", e.code, http.StatusText(e.code), e.body, hint)
}

// post opens a connection of its own. Posts are rare, and so each one picks up rotated certificates and DNS changes.
func (c *Client) post(ctx context.Context, alerts []*Alert) error {
	posted := make([]Posted, len(alerts))
	for i, a := range alerts {
		posted[i] = a.Spell()
	}
	body, err := json.Marshal(posted)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "epochwatch")
	if err := c.authorize(request); err != nil {
		return err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, DialContext: c.Dial}
	if c.tls != nil {
		if transport.TLSClientConfig, err = c.tls(); err != nil {
			return err
		}
	}
	client := http.Client{
		Transport: transport, Timeout: c.timeout,
		// Following a redirect would turn the POST into a GET, which succeeds and delivers nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the address, whose query may hold a token
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 == 2 {
		return nil
	}
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 256)) // the status alone is error enough
	return &statusError{code: response.StatusCode, body: strings.TrimSpace(string(reply))}
}

func (c *Client) authorize(request *http.Request) error {
	if c.settings.Username != "" {
		password, err := c.settings.Password.Read()
		request.SetBasicAuth(c.settings.Username, password)
		return err
	}
	token, err := config.Secret(c.settings.BearerToken).Read()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return err
}
