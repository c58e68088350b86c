// Package auth turns security settings into TLS configurations and SASL mechanisms.
//
// Secrets, keytabs and certificates are read when they are used, so that they can be rotated.
// No error from this package holds a secret.
package auth

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/epochwatch/epochwatch/internal/config"
)

// Mechanism returns the login that settings describe, or nil for none. It contacts nothing until Start,
// whose context bounds all that it does and carries the broker's address as sasl.Metadata.
func Mechanism(settings config.SASL) (sasl.Mechanism, error) {
	if settings.Mechanism == "" {
		return nil, nil //nolint:nilnil // to kafka-go, a nil mechanism means no login
	}
	name, err := config.ParseMechanism(settings.Mechanism)
	if err != nil {
		return nil, err
	}
	switch name {
	case config.OAuthBearer:
		return newBearer(clientCredentials{settings}.token, settings.OAuth.Extensions), nil
	case config.AWSIAM:
		return newBearer(iam{settings.AWS}.token, nil), nil
	case config.GSSAPI:
		return newKerberos(settings)
	default:
		return passwordLogin{name, settings.Username, settings.Password}, nil
	}
}

// passwordLogin is PLAIN or SCRAM, with the password as it is at each login.
type passwordLogin struct {
	name, username string
	password       config.Secret
}

func (l passwordLogin) Name() string { return l.name }

func (l passwordLogin) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	password, err := l.password.Read()
	if err != nil {
		return nil, nil, err
	}
	if l.name == config.Plain {
		return plain.Mechanism{Username: l.username, Password: password}.Start(ctx)
	}
	algorithm := scram.SHA512
	if l.name == config.ScramSHA256 {
		algorithm = scram.SHA256
	}
	mechanism, err := scram.Mechanism(algorithm, l.username, password)
	if err != nil { // the library's error quotes the password
		return nil, nil, fmt.Errorf("the user name or password has a character that %s forbids, such as a control character", l.name)
	}
	return mechanism.Start(ctx)
}
