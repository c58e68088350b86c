package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

func TestSecretIsNeverPrinted(t *testing.T) {
	cfg := mustLoad(t, "--sasl.enabled", "--sasl.mechanism=plain", "--sasl.username=me", "--sasl.password=hunter2", "--alertmanager.url=http://me:hunter2@am")
	secret := cfg.Clusters[0].SASL.Password
	var out strings.Builder
	for _, value := range []any{secret, &secret, cfg, struct{ unexported config.Config }{cfg}, &struct{ unexported config.Secret }{secret}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	if strings.Contains(out.String(), "hunter") {
		t.Errorf("printed:\n%s", &out)
	}
}

func TestSecretFilesAsEditorsSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	for name, text := range encodings(" pässword \n") {
		if got, err := (config.Secret{File: authtest.Write(t, path, text)}).Read(); got != " pässword " || err != nil {
			t.Errorf("%s: read %q, %v", name, got, err)
		}
	}
	_, err := config.Secret{File: authtest.Write(t, path, "\n")}.Read()
	wantError(t, err, "is empty")
}

func TestRedact(t *testing.T) {
	for address, want := range map[string]string{
		"http://a:1/b":            "http://a:1/b",
		"https://me:p@s/s?@a/b":   "https://<secret>@a/b",
		"me:p://x@a":              "<secret>@a",
		"https://a/token?key=abc": "https://a/token?<secret>",
	} {
		if got := config.Redact(address); got != want {
			t.Errorf("%q gives %q, want %q", address, got, want)
		}
	}
}

func TestCertificateMistakes(t *testing.T) {
	ca := authtest.NewAuthority(t, "ca")
	a, b := ca.Issue(t, "a"), ca.Issue(t, "b")
	write := func(text string) string { return authtest.Write(t, filepath.Join(t.TempDir(), "f"), text) }
	for want, settings := range map[string]config.TLS{
		"is not PEM":           {CAFile: write("\xfe\xed\xfe\xed")},
		"no valid CERTIFICATE": {CAFile: a.KeyFile},
		"do not make a pair":   {CertFile: a.CertFile, KeyFile: b.KeyFile},
		"has a passphrase":     {CertFile: a.CertFile, KeyFile: write("-----BEGIN ENCRYPTED PRIVATE KEY-----\nhunter2")},
		"not its content":      {CertFile: a.CertFile, KeyFile: "-----BEGIN PRIVATE KEY-----\nhunter2"},
	} {
		_, err := settings.Load()
		wantError(t, err, want)
	}
}
