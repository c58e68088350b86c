// Package netfault words network and TLS failures for an operator. The standard library's texts hold
// ephemeral ports and the time of day, so one lasting fault would read as a new one at every poll.
package netfault

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// The faults that callers add their own advice to.
var (
	ErrRefused = errors.New("connection refused: nothing listens on this port")
	ErrClosed  = errors.New("the connection was closed before a whole answer came")
	ErrTimeout = errors.New("no answer in time: the JVM is frozen or overloaded, or a firewall drops the packets")
	ErrNotTLS  = errors.New("the port does not speak TLS")
)

// Explain returns a network or TLS failure in words that stay the same while the fault lasts,
// and any other error as it is.
func Explain(err error) error {
	if explained := explainTLS(err); explained != nil {
		return explained
	}
	var (
		dns     *net.DNSError
		network net.Error
		op      *net.OpError
	)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case errors.As(err, &dns):
		return fmt.Errorf("the host name %q does not resolve: check the name and this machine's DNS", dns.Name)
	case errors.Is(err, syscall.ECONNREFUSED):
		return ErrRefused
	case errors.As(err, &network) && network.Timeout():
		return ErrTimeout
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return ErrClosed
	case errors.As(err, &op):
		return op.Err
	}
	return err
}

func explainTLS(err error) error {
	var (
		header    tls.RecordHeaderError
		authority x509.UnknownAuthorityError
		name      x509.HostnameError
		invalid   x509.CertificateInvalidError
		op        *net.OpError
	)
	switch {
	case errors.As(err, &header):
		return ErrNotTLS
	case errors.As(err, &authority):
		return errors.New("the TLS certificate is signed by an unknown authority: give that authority's certificate as the CA file")
	case errors.As(err, &name):
		return fmt.Errorf("the TLS certificate is for another name: set the TLS server name (%w)", name)
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return errors.New("the TLS certificate has expired or is not valid yet: renew it, or check the clocks")
	case errors.As(err, &op) && op.Op == "remote error":
		return fmt.Errorf("the server refused the TLS connection (%w): check the client certificate and key", op.Err)
	}
	return nil
}
