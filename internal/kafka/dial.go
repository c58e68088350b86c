package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	clientID = "epochwatch"
	// dialTimeout covers TCP, TLS, version negotiation and the login together.
	dialTimeout          = 10 * time.Second
	defaultMaxReplyBytes = 128 << 20
)

// Dialer holds what all connections to one cluster share. The zero value speaks plaintext without a login.
type Dialer struct {
	// TLS is called at each dial, so that rotated certificates are picked up.
	TLS           func() (*tls.Config, error)
	SASL          sasl.Mechanism
	MaxReplyBytes int
	// Dial replaces the network, if set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// dial opens a session that lasts at most as long as lifetime.
func (d *Dialer) dial(lifetime context.Context, address string) (*session, error) {
	ctx, cancel := context.WithTimeout(lifetime, dialTimeout)
	defer cancel()
	connect := d.Dial
	if connect == nil {
		connect = new(net.Dialer).DialContext
	}
	socket, err := connect(ctx, "tcp", address)
	if err != nil {
		return nil, plainly(err)
	}
	stop := context.AfterFunc(lifetime, func() { _ = socket.Close() })
	s := &session{dialer: d, address: address, close: func() {
		stop()
		_ = socket.Close()
	}}
	s.remote, _ = netip.ParseAddrPort(socket.RemoteAddr().String()) // a test's pipe has none
	if err := s.open(ctx, socket); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) open(ctx context.Context, socket net.Conn) (err error) {
	if s.dialer.TLS != nil {
		if socket, err = s.secure(ctx, socket); err != nil {
			return err
		}
	}
	s.conn = protocol.NewConn(socket, clientID)
	if err := s.negotiate(ctx); err != nil {
		return err
	}
	if s.dialer.SASL != nil {
		return s.login(ctx)
	}
	return nil
}

func (s *session) secure(ctx context.Context, socket net.Conn) (net.Conn, error) {
	config, err := s.dialer.TLS()
	if err != nil {
		return nil, err
	}
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(s.address)
	}
	secured := tls.Client(socket, config)
	if err = secured.HandshakeContext(ctx); err == nil {
		return secured, nil
	}
	var (
		notTLS    tls.RecordHeaderError
		untrusted *tls.CertificateVerificationError
	)
	switch err = plainly(err); {
	case errors.Is(err, errRedial), errors.As(err, &notTLS):
		return nil, errors.New("the port does not speak TLS: use the broker's TLS listener, or drop --tls.enabled")
	case errors.As(err, &untrusted):
		return nil, fmt.Errorf("the broker's certificate is not trusted: %w: check --tls.ca-file and --tls.server-name", untrusted.Err)
	}
	return nil, fmt.Errorf("TLS handshake: %w", err)
}

// askVersions begins with version 0, which every Apache Kafka accepts. A service that does not says which it would.
func (s *session) askVersions(ctx context.Context) (reply *kmsg.ApiVersionsResponse, err error) {
	req := &kmsg.ApiVersionsRequest{ClientSoftwareName: clientID, ClientSoftwareVersion: "1"}
	for {
		if reply, err = only[*kmsg.ApiVersionsResponse](s.exchange(ctx, req)); err != nil {
			return nil, err
		}
		next := req.Version + 1
		for _, api := range reply.ApiKeys {
			if api.ApiKey == req.Key() {
				next = max(next, api.MinVersion)
			}
		}
		if reply.ErrorCode != int16(UnsupportedVersion) || next > req.MaxVersion() {
			return reply, nil
		}
		req.Version = next
	}
}

func (s *session) negotiate(ctx context.Context) error {
	reply, err := s.askVersions(ctx)
	var alert *net.OpError
	switch {
	case s.dialer.TLS != nil && (errors.As(err, &alert) || errors.Is(err, errRedial)):
		// Under TLS 1.3 a refused client certificate shows only at the first read.
		return fmt.Errorf("%w: the broker may need a client certificate that it trusts: check --tls.cert-file and --tls.key-file", err)
	case errors.Is(err, errRedial):
		return fmt.Errorf("%w before its first reply: the port may need --tls.enabled, or not be Kafka's", err)
	case err != nil:
		return err
	case reply.ErrorCode != 0:
		return fmt.Errorf("ApiVersions: %w", Error(reply.ErrorCode))
	}
	s.versions = make(Versions, len(reply.ApiKeys))
	for _, api := range reply.ApiKeys {
		s.versions[kmsg.Key(api.ApiKey)] = api.MaxVersion
	}
	return nil
}
