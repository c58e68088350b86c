package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// session is one socket, from its dial to its first failure.
type session struct {
	dialer      *Dialer
	address     string
	remote      netip.AddrPort
	conn        *protocol.Conn
	close       func()
	versions    Versions
	correlation int32
	frame       []byte // reused for each request
	// loginAgainAt is zero while the broker sets no limit on a login.
	loginAgainAt time.Time
	answered     bool
	throttle     *throttle
}

func (s *session) do(ctx context.Context, reqs ...kmsg.Request) ([]kmsg.Response, error) {
	if !s.loginAgainAt.IsZero() && time.Now().After(s.loginAgainAt) {
		if err := s.login(ctx); err != nil {
			// A broker refuses a change of user in place, but not on a new connection.
			return nil, fmt.Errorf("%w: %w", errRedial, err)
		}
	}
	replies, err := s.send(ctx, reqs...)
	if errors.Is(err, errRedial) && !s.answered && s.dialer.SASL == nil {
		return nil, fmt.Errorf("%w at the first request: the listener may need a login: set --sasl.enabled", err)
	}
	s.answered = s.answered || err == nil
	return replies, err
}

// send sets the requests' versions and exchanges them.
func (s *session) send(ctx context.Context, reqs ...kmsg.Request) ([]kmsg.Response, error) {
	for _, req := range reqs {
		version, err := s.versions.pick(req)
		if err != nil {
			return nil, err
		}
		req.SetVersion(version)
	}
	return s.exchange(ctx, reqs...)
}

// exchange returns the replies that came before any error.
func (s *session) exchange(ctx context.Context, reqs ...kmsg.Request) (replies []kmsg.Response, err error) {
	deadline, _ := ctx.Deadline()
	if err := s.conn.SetDeadline(deadline); err != nil {
		return nil, errRedial
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = s.conn.SetDeadline(time.Unix(1, 0))
	})
	defer func() {
		if !stop() {
			<-interrupted // or it could cut the next request short
		}
	}()

	first, formatter := s.correlation+1, kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID))
	s.correlation += int32(len(reqs))
	s.frame = formatter.AppendRequest(s.frame[:0], reqs[0], first)
	if _, err := s.conn.Write(s.frame); err != nil {
		return nil, plainly(err)
	}
	if len(reqs) > 1 {
		var rest []byte
		for i, req := range reqs[1:] {
			rest = append(rest, formatter.AppendRequest(nil, req, first+1+int32(i))...)
		}
		// A broker reads no further until its reply is taken. If this write fails, so does a read.
		go func() { _, _ = s.conn.Write(rest) }()
	}
	for i, req := range reqs {
		reply := req.ResponseKind()
		if err := readReply(s.conn, first+int32(i), cmp.Or(s.dialer.MaxReplyBytes, defaultMaxReplyBytes), reply); err != nil {
			return replies, err
		}
		s.throttle.note(reply)
		replies = append(replies, reply)
	}
	return replies, nil
}

func readReply(r io.Reader, correlation int32, limit int, reply kmsg.Response) error {
	body, err := readFrame(r, correlation, limit)
	if err != nil {
		return plainly(err)
	}
	ok := true
	if reply.Key() == int16(kmsg.ApiVersions) { // every client must be able to read its header, and its refusal of a version
		if bytes.HasPrefix(body, []byte{0, byte(UnsupportedVersion)}) {
			reply.SetVersion(0)
		}
	} else if reply.IsFlexible() {
		body, ok = skipTags(body)
	}
	if !ok || reply.ReadFrom(body) != nil {
		return fmt.Errorf("the reply to %s v%d is damaged", kmsg.NameForKey(reply.Key()), reply.GetVersion())
	}
	return nil
}

var errNotKafka = errors.New("the port does not speak the Kafka protocol: check the address")

func readFrame(r io.Reader, correlation int32, limit int) ([]byte, error) {
	var word [4]byte
	if _, err := io.ReadFull(r, word[:]); err != nil {
		return nil, err
	}
	const tlsAlert, tlsMajorVersion = 0x15, 0x03
	size := int64(binary.BigEndian.Uint32(word[:])) - int64(len(word))
	switch {
	case word[0] == tlsAlert && word[1] == tlsMajorVersion:
		return nil, errors.New("the port speaks TLS: set --tls.enabled")
	case string(word[:]) == "HTTP":
		return nil, errors.New("the port speaks HTTP, not the Kafka protocol: check the address")
	case size < 0 || word[0] >= 0x80:
		return nil, errNotKafka
	}
	if _, err := io.ReadFull(r, word[:]); err != nil {
		return nil, err
	}
	if int64(binary.BigEndian.Uint32(word[:])) != int64(correlation) {
		return nil, errNotKafka
	}
	if size > int64(limit) {
		return nil, fmt.Errorf("%w of %d bytes: raise --limit.reply-bytes (limits.reply_bytes in the config file)", ErrTooLarge, limit)
	}
	return readGrowing(r, int(size))
}

// readGrowing allocates only as bytes arrive, so that a false length costs nothing.
func readGrowing(r io.Reader, size int) ([]byte, error) {
	const firstStep = 1 << 20
	var body []byte
	for len(body) < size {
		have := len(body)
		step := min(size-have, max(firstStep, 3*have))
		body = slices.Grow(body, step)[:have+step]
		if _, err := io.ReadFull(r, body[have:]); err != nil {
			return nil, err
		}
	}
	return body, nil
}

// skipTags passes over the tagged fields that end a flexible reply's header.
func skipTags(b []byte) (rest []byte, ok bool) {
	ok = true
	next := func() uint64 {
		v, n := binary.Uvarint(b)
		if n <= 0 {
			ok = false
			return 0
		}
		b = b[n:]
		return v
	}
	for count := next(); ok && count > 0; count-- {
		next() // the tag
		size := next()
		if size > uint64(len(b)) {
			return nil, false
		}
		b = b[size:]
	}
	return b, ok
}
