package config

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
)

const hidden = "<secret>"

// Secret is a password or token that is never printed. The zero value is no secret.
//
// In the file, a Secret field with the key K is given as K, K_file or K_env.
type Secret struct {
	// A pointer, because fmt prints unexported fields without calling their methods.
	value     *string
	file, env string
}

// SecretValue returns a secret that holds value.
func SecretValue(value string) Secret { return Secret{value: &value} }

// SecretFile returns a secret that is read from path each time it is needed.
func SecretFile(path string) Secret { return Secret{file: path} }

// SecretEnv returns a secret that is read from an environment variable.
func SecretEnv(name string) Secret { return Secret{env: name} }

// IsZero reports whether no secret was given.
func (s Secret) IsZero() bool { return s == Secret{} }

// Read returns the secret's current value, which is empty when none was given.
func (s Secret) Read() (string, error) {
	switch {
	case s.value != nil:
		return *s.value, nil
	case s.file != "":
		text, err := readText(s.file)
		if err != nil {
			return "", fmt.Errorf("cannot read the secret: %w", err)
		}
		// Editors and echo add a line ending. Spaces may belong to the secret.
		if text = strings.TrimRight(text, "\r\n"); text == "" {
			return "", fmt.Errorf("the secret file %s is empty", s.file)
		}
		return text, nil
	case s.env != "":
		if value := strings.TrimRight(os.Getenv(s.env), "\r\n"); value != "" {
			return value, nil
		}
		if !isIdentifier(s.env) { // probably the secret itself
			return "", errors.New("expected the name of an environment variable, such as KAFKA_PASSWORD, with no $")
		}
		return "", fmt.Errorf("the environment variable %s is empty or not set", s.env)
	}
	return "", nil
}

// Format hides the secret from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, hidden) }

// LogValue hides the secret from slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(hidden) }

// MarshalText hides the secret from JSON and YAML encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// Redact hides what may be a credential in an address: the user information and the query.
// It works on text, since a password is a common reason for a URL not to parse.
func Redact(address string) string {
	if at := strings.LastIndex(address, "@"); at >= 0 {
		scheme, _, found := strings.Cut(address[:at], "://")
		if found && !strings.ContainsAny(scheme, ":@") {
			address = scheme + "://" + hidden + address[at:]
		} else {
			address = hidden + address[at:]
		}
	}
	if base, _, found := strings.Cut(address, "?"); found {
		return base + "?" + hidden
	}
	return address
}
