package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/epochwatch/epochwatch/internal/config"
)

// clientCredentials gets tokens by OAuth's client credentials grant.
type clientCredentials struct{ settings config.SASL }

func (c clientCredentials) token(ctx context.Context) (token, error) {
	oauth := c.settings.OAuth
	secret, err := c.settings.Password.Read()
	if err != nil {
		return token{}, err
	}
	tlsConfig, err := oauth.TLS.Load()
	if err != nil {
		return token{}, err
	}
	grant := clientcredentials.Config{
		ClientID: c.settings.Username, ClientSecret: secret,
		TokenURL: oauth.TokenURL, Scopes: oauth.Scopes, EndpointParams: url.Values{},
	}
	for name, value := range oauth.Parameters {
		grant.EndpointParams.Set(name, value)
	}
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		// A redirect could carry the secret to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	granted, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return token{}, fmt.Errorf("the token endpoint %s %w", config.Redact(oauth.TokenURL), explainGrant(err, secret))
	}
	return token{granted.AccessToken, granted.Expiry}, nil
}

// errorCode matches the error codes of RFC 6749 and their like.
var errorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// explainGrant words a failure without the reply's body, in which endpoints may repeat the request.
func explainGrant(err error, secret string) error {
	var (
		refusal   *oauth2.RetrieveError
		untrusted *tls.CertificateVerificationError
		transport *url.Error
	)
	switch {
	case errors.As(err, &refusal):
		answer, advice := fmt.Sprintf("HTTP %d", refusal.Response.StatusCode), "check the token URL"
		if errorCode.MatchString(refusal.ErrorCode) && (secret == "" || !strings.Contains(refusal.ErrorCode, secret)) {
			answer += " " + refusal.ErrorCode
		}
		switch status := refusal.Response.StatusCode; {
		case refusal.ErrorCode == "invalid_scope":
			advice = "check the scopes"
		case status == http.StatusBadRequest, status == http.StatusUnauthorized, status == http.StatusForbidden, refusal.ErrorCode == "invalid_client":
			advice = "check the client id and secret (the SASL user name and password)"
		case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
			advice = "it will be asked again at the next poll"
		}
		return fmt.Errorf("answered %s: %s", answer, advice)
	case errors.As(err, &untrusted):
		return fmt.Errorf("has a certificate that is not trusted: %w: set --sasl.oauthbearer-ca-file", untrusted.Err)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot be reached: %w", transport.Err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return fmt.Errorf("did not finish its answer: %w", err)
	}
	return errors.New("answered without an access token: check the token URL")
}
