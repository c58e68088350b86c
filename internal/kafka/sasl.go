package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxLoginSteps is far above what any mechanism needs; it ends a login with a peer that never finishes.
const maxLoginSteps = 10

// login authenticates a new session, or an open one again before its login expires.
func (s *session) login(ctx context.Context) error {
	mechanism := s.dialer.SASL
	if err := s.authenticate(ctx, mechanism); err != nil {
		return fmt.Errorf("%s login: %w", mechanism.Name(), err)
	}
	return nil
}

func (s *session) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	started := time.Now()
	if err := s.handshake(ctx, mechanism.Name()); err != nil {
		return err
	}
	host, portText, _ := net.SplitHostPort(s.address)
	port, _ := strconv.Atoi(portText)
	ctx = sasl.WithMetadata(ctx, &sasl.Metadata{Host: host, Port: port})
	steps, token, err := mechanism.Start(ctx)
	if err != nil {
		return err
	}
	for range maxLoginSteps {
		reply, err := s.sendToken(ctx, token)
		if errors.Is(err, SASLAuthenticationFailed) {
			if cache, ok := steps.(interface{ Refused() }); ok {
				cache.Refused() // or the same token would be sent again
			}
			return fmt.Errorf("%w: %s", err, loginAdvice(mechanism.Name()))
		}
		if err != nil {
			return err
		}
		var done bool
		if done, token, err = steps.Next(ctx, reply.SASLAuthBytes); err != nil {
			return err
		}
		if done {
			s.loginAgainAt = time.Time{}
			if lifetime := time.Duration(reply.SessionLifetimeMillis) * time.Millisecond; lifetime > 0 {
				s.loginAgainAt = started.Add(lifetime / 5 * 4)
			}
			return nil
		}
	}
	return errors.New("the broker never finished the exchange")
}

func loginAdvice(mechanism string) string {
	switch mechanism {
	case "OAUTHBEARER":
		return "the broker refused the token: check its audience, issuer and scopes, or the IAM policy"
	case "GSSAPI":
		return "the broker refused the ticket: check the service name, both clocks, and that the broker's keytab is current"
	case "PLAIN":
		return "check the user name and password"
	}
	return "check the user name and password, and that the user has " + mechanism + " credentials"
}

func (s *session) handshake(ctx context.Context, mechanism string) error {
	req := kmsg.NewPtrSASLHandshakeRequest()
	req.Mechanism = mechanism
	reply, err := only[*kmsg.SASLHandshakeResponse](s.send(ctx, req))
	if err != nil {
		return err
	}
	switch code := Error(reply.ErrorCode); code {
	case unsupportedSASLMechanism:
		return fmt.Errorf("the listener offers only %s: set --sasl.mechanism", strings.Join(reply.SupportedMechanisms, ", "))
	case illegalSASLState:
		return errors.New("the listener takes no login: use the broker's SASL listener, or drop --sasl.enabled")
	}
	return ErrorFor(reply.ErrorCode)
}

func (s *session) sendToken(ctx context.Context, token []byte) (*kmsg.SASLAuthenticateResponse, error) {
	req := kmsg.NewPtrSASLAuthenticateRequest()
	req.SASLAuthBytes = token
	reply, err := only[*kmsg.SASLAuthenticateResponse](s.send(ctx, req))
	switch {
	case err != nil:
		return nil, err
	case reply.ErrorCode != 0 && reply.ErrorMessage != nil:
		return nil, fmt.Errorf("%w: %s", Error(reply.ErrorCode), *reply.ErrorMessage)
	}
	return reply, ErrorFor(reply.ErrorCode)
}
