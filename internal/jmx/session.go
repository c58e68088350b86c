package jmx

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/jmx/netfault"
)

// closeTimeout bounds the goodbye to a JVM that may be frozen.
const closeTimeout = time.Second

var (
	errPlainConnector = errors.New("jmxs:// was asked for but the JVM's connector is not encrypted, so no password was sent: " +
		"set -Dcom.sun.management.jmxremote.ssl=true, or use jmx://")
	errTLSConnector = errors.New("the JVM's connector needs TLS behind a plaintext registry: use jmxs://HOST:PORT?registry=plain")
)

// session is a login. It costs the JVM a thread until it is closed or has been idle for 2 minutes.
// It outlives its socket, so a timeout leaks nothing: the next call dials again and carries on.
type session struct {
	id      objectID
	address string
	secure  *tls.Config
	conn    *conn // nil after a failure
}

// openSession asks the RMI registry for the connector, and logs in there.
func openSession(ctx context.Context, cfg Config) (*session, error) {
	secure, err := cfg.tlsConfig()
	if err != nil {
		return nil, err
	}
	password, err := cfg.password()
	if err != nil {
		return nil, err
	}
	s := &session{secure: secure}
	connector, err := s.findConnector(ctx, cfg)
	if err != nil {
		return nil, err
	}
	login := newCall(connector, methodNewClient)
	if cfg.Username == "" {
		login = login.null()
	} else {
		login = login.strings(cfg.Username, password)
	}
	connection, err := s.conn.fetchStub(ctx, login, cfg.MaxBytes)
	if err != nil {
		s.hangUp()
		return nil, explainLogin(err, cfg.Username, password)
	}
	s.id = connection.id
	return s, nil
}

// findConnector leaves s connected to the connector, unless it fails.
func (s *session) findConnector(ctx context.Context, cfg Config) (objectID, error) {
	registryTLS := s.secure
	if cfg.PlainRegistry {
		registryTLS = nil
	}
	registry, err := dial(ctx, cfg.address(cfg.Port), registryTLS)
	if err != nil {
		return objectID{}, explainRegistry(err)
	}
	connector, err := registry.fetchStub(ctx, newCall(objectID{}, methodLookup).string("jmxrmi"), cfg.MaxBytes)
	switch {
	case err != nil:
		err = explainRegistry(err)
	case s.secure != nil && connector.factory == "":
		err = errPlainConnector
	case s.secure == nil && connector.factory == tlsFactory:
		err = errTLSConnector
	}
	if err != nil {
		registry.close()
		return objectID{}, err
	}

	if cfg.ConnectorPort != 0 {
		connector.port = cfg.ConnectorPort
	}
	s.address = cfg.address(connector.port)
	if connector.port == cfg.Port && registryTLS == s.secure {
		s.conn = registry
		return connector.id, nil
	}
	registry.close()
	if err := s.connect(ctx); err != nil {
		return objectID{}, fmt.Errorf("the JMX port sent us on to its RMI port %d: %w. If that port is mapped or blocked, "+
			"add ?rmi-port=PORT to the URL, or set -Dcom.sun.management.jmxremote.rmi.port to the JMX port", connector.port, err)
	}
	return connector.id, nil
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.conn == nil {
		s.conn, err = dial(ctx, s.address, s.secure)
	}
	return err
}

func (s *session) hangUp() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

func (s *session) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	defer s.hangUp()
	if err := s.connect(ctx); err != nil {
		return err
	}
	return s.conn.closeSession(ctx, s.id)
}

func explainRegistry(err error) error {
	var thrown *exception
	switch {
	case errors.Is(err, netfault.ErrRefused):
		return fmt.Errorf("%w; check that the JVM is running, with JMX_PORT set to it", err)
	case errors.Is(err, netfault.ErrNotTLS):
		return fmt.Errorf("%w: add ?registry=plain to the URL if the JVM has jmxremote.ssl=true without "+
			"jmxremote.registry.ssl=true, or use jmx:// if it has neither", err)
	case errors.As(err, &thrown) && thrown.class == "java.rmi.NotBoundException":
		return errors.New("the port is an RMI registry without a JMX connector: the JVM is still starting, or this is not its JMX_PORT")
	case errors.As(err, &thrown) && thrown.class == "java.rmi.NoSuchObjectException":
		return errors.New("the port is an RMI port without a registry: give jmxremote.port (JMX_PORT), not jmxremote.rmi.port")
	}
	return err
}

func explainLogin(err error, username, password string) error {
	var thrown *exception
	if !errors.As(err, &thrown) {
		return err
	}
	if thrown.class == "java.lang.SecurityException" {
		switch {
		case username == "":
			return errors.New("the JMX login was refused: the JVM requires a username and password, and no username is set")
		case strings.Contains(thrown.message, "Invalid username or password"):
			return fmt.Errorf("the JMX login was refused: wrong username or password for %q; check them against the JVM's jmxremote.password file", username)
		case strings.Contains(thrown.message, "Access denied"):
			return fmt.Errorf("the JMX login was refused: %q has no role; add it as readonly to the JVM's jmxremote.access file", username)
		}
	}
	// A custom login module may quote what it was sent.
	if password != "" {
		thrown.message = strings.ReplaceAll(thrown.message, password, "<secret>")
	}
	return fmt.Errorf("the JMX login failed: %w", thrown)
}

func (cfg Config) address(port int) string { return net.JoinHostPort(cfg.Host, strconv.Itoa(port)) }

func (cfg Config) password() (string, error) {
	if cfg.Username == "" || cfg.Password == nil {
		return "", nil
	}
	return cfg.Password()
}

// tlsConfig returns nil for plaintext.
func (cfg Config) tlsConfig() (*tls.Config, error) {
	if cfg.TLS == nil {
		return nil, nil
	}
	return cfg.TLS()
}
