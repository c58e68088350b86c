package auth

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"time"
)

const (
	kdcDialTimeout = 5 * time.Second
	// maxKDCReply is far above the largest tickets, Active Directory's 64 KiB.
	maxKDCReply = 1 << 20
	// oversizedReply is how explainKDC knows the error, which the library passes on only as text.
	oversizedReply = "announced a reply of"
)

// kdcDialer limits what the Kerberos library reads. Left alone, it allocates whatever length the
// first four bytes from a TCP peer spell: over 1 GiB for "HTTP".
type kdcDialer struct{}

func (kdcDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: kdcDialTimeout}).Dial(network, address)
	if err != nil || network != "tcp" {
		return conn, err
	}
	return &kdcStream{Conn: conn, reply: bufio.NewReader(conn)}, nil
}

// kdcStream is a TCP connection that carries one request and its reply.
type kdcStream struct {
	net.Conn
	reply         *bufio.Reader
	lengthChecked bool
}

func (s *kdcStream) Read(p []byte) (int, error) {
	if !s.lengthChecked {
		prefix, err := s.reply.Peek(4)
		if err != nil {
			return 0, err
		}
		if length := binary.BigEndian.Uint32(prefix); length > maxKDCReply {
			return 0, fmt.Errorf("it began with %q, and so %s %d bytes", prefix, oversizedReply, length)
		}
		s.lengthChecked = true
	}
	return s.reply.Read(p)
}
