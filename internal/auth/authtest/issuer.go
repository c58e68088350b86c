package authtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"
)

// An Issuer is an OAuth server for the client credentials grant. Its tokens are RS256 JWTs whose
// subject is the client id, and whose audience is the scope that was asked for.
type Issuer struct {
	TokenURL string
	// KeysURL serves the JSON Web Key Set that verifies the tokens.
	KeysURL string

	secret   string
	lifetime time.Duration
	key      *rsa.PrivateKey

	mu     sync.Mutex
	tokens []string
}

// NewIssuer serves tokens that last for lifetime to any client that knows secret, until the test ends.
func NewIssuer(t testing.TB, secret string, lifetime time.Duration) *Issuer {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	i := &Issuer{secret: secret, lifetime: lifetime, key: key}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", i.serveToken)
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"keys":[{"kty":"RSA","kid":"only","use":"sig","alg":"RS256","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.TokenURL, i.KeysURL = server.URL+"/token", server.URL+"/keys"
	return i
}

// Tokens returns every token granted so far.
func (i *Issuer) Tokens() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.tokens)
}

func (i *Issuer) serveToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	client, secret, ok := r.BasicAuth()
	secret, _ = url.QueryUnescape(secret)
	if !ok {
		client, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if secret != i.secret || r.PostFormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusUnauthorized)
		// As careless servers do, repeat the secret.
		_ = json.NewEncoder(w).Encode(map[string]string{"error": "invalid_client", "error_description": "bad secret " + secret})
		return
	}
	now := time.Now()
	claims := fmt.Sprintf(`{"sub":%q,"aud":%q,"iss":"authtest","jti":%q,"iat":%d,"exp":%d}`,
		client, r.PostFormValue("scope"), rand.Text(), now.Unix(), now.Add(i.lifetime).Unix())
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT","kid":"only"}`)) + "." + encode([]byte(claims))
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:])
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	token := signed + "." + encode(signature)
	i.mu.Lock()
	i.tokens = append(i.tokens, token)
	i.mu.Unlock()
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%d}`, token, int(i.lifetime.Seconds()))
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }
