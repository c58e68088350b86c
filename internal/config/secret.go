package config

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

const hidden = "<secret>"

// Secret is a password or token that is never printed. The zero value is no secret.
type Secret struct {
	Value literal `yaml:"password"`
	File  string  `yaml:"password_file"`
	Env   string  `yaml:"password_env"`
}

// Token is a Secret under other keys. Convert it to read it.
type Token struct {
	Value literal `yaml:"bearer_token"`
	File  string  `yaml:"bearer_token_file"`
	Env   string  `yaml:"bearer_token_env"`
}

// literal holds a pointer, because fmt prints unexported fields without calling their methods.
type literal struct{ text *string }

var errCutShort = errors.New("the value is empty or cut short: put quotes around a secret that starts with #, ! or &")

func (l *literal) UnmarshalYAML(node *yaml.Node) error {
	switch fromFile := node.Line > 0; {
	case node.Kind != yaml.ScalarNode:
		return refuse(node, errors.New("expected the secret in quotes; for a file or a variable, add _file or _env to the key"))
	case node.Value == "" || !strings.HasPrefix(node.ShortTag(), "!!"):
		return refuse(node, errCutShort)
	case fromFile && strings.HasPrefix(node.Value, "${") && strings.HasSuffix(node.Value, "}"):
		return refuse(node, errors.New("variables are not expanded: add _env to the key, and give the variable's name alone"))
	}
	l.text = &node.Value
	return nil
}

// SecretValue returns a secret that holds value.
func SecretValue(value string) Secret { return Secret{Value: literal{&value}} }

// IsZero reports whether no secret was given.
func (s Secret) IsZero() bool { return s.sources() == 0 }

func (s Secret) sources() (n int) {
	for _, given := range []bool{s.Value.text != nil, s.File != "", s.Env != ""} {
		if given {
			n++
		}
	}
	return n
}

// Read returns the secret's current value, which is empty when none was given. A file is read each time.
func (s Secret) Read() (string, error) {
	switch {
	case s.Value.text != nil:
		return *s.Value.text, nil
	case s.File != "":
		text, err := readText(s.File, maxFileBytes)
		if err != nil {
			return "", fmt.Errorf("cannot read the secret: %w", err)
		}
		// Editors and echo add a line ending. Spaces may belong to the secret.
		if text = strings.TrimRight(text, "\r\n"); text == "" {
			return "", fmt.Errorf("the secret file %s is empty", s.File)
		}
		return text, nil
	case s.Env != "":
		if value := strings.TrimRight(os.Getenv(s.Env), "\r\n"); value != "" {
			return value, nil
		}
		if !isIdentifier(s.Env) { // probably the secret itself
			return "", errors.New("expected the name of an environment variable, such as KAFKA_PASSWORD, with no $")
		}
		return "", fmt.Errorf("the environment variable %s is empty or not set", s.Env)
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
