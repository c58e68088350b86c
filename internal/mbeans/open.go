package mbeans

import (
	"crypto/tls"
	"errors"
)

// Options secure and bound a Source. The functions may be nil. They are called for each
// new session, so that rotated secrets and certificates are picked up.
type Options struct {
	Username string
	Password func() (string, error)
	TLS      func() (*tls.Config, error)
	// MaxBytes bounds one reading. Zero means 128 MiB.
	MaxBytes int
}

// Open checks an endpoint's address and returns its Source, without connecting.
func Open(url string, o Options) (Source, error) {
	return nil, errors.New("no transport is built in yet")
}
