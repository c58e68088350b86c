package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func fakeBroker(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, string) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, cluster.ListenAddrs()[0]
}

func open(t *testing.T, dialer *Dialer, address string) *Conn {
	t.Helper()
	conn := dialer.Conn(address)
	t.Cleanup(conn.Close)
	return conn
}

func askMetadata(ctx context.Context, conn *Conn) error {
	_, err := Do[*kmsg.MetadataResponse](ctx, conn, kmsg.NewPtrMetadataRequest())
	return err
}

// serveRaw answers the first request of each connection with whatever respond writes.
func serveRaw(t *testing.T, respond func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = conn.Read(make([]byte, 1024))
				respond(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func words(values ...uint32) []byte {
	var b []byte
	for _, v := range values {
		b = binary.BigEndian.AppendUint32(b, v)
	}
	return b
}

func TestGarbageGivesAnErrorWithoutALargeAllocation(t *testing.T) {
	for name, test := range map[string]struct {
		reply []byte
		want  string
	}{
		"negative length":   {words(0xffffffff, 1), "does not speak the Kafka protocol"},
		"zero length":       {words(0), "does not speak the Kafka protocol"},
		"huge length":       {words(0x7fffffff, 1), "limits.reply_bytes"},
		"false length":      {words(100<<20, 1, 0), "closed the connection"},
		"huge array count":  {append(words(10, 1), 0, 0, 0x7f, 0xff, 0xff, 0xff), "damaged"},
		"other correlation": {words(8, 99, 0), "does not speak the Kafka protocol"},
		"HTTP":              {[]byte("HTTP/1.1 400 Bad Request\r\n\r\n"), "speaks HTTP"},
		"SSH":               {[]byte("SSH-2.0-OpenSSH_9.2\r\n"), "does not speak the Kafka protocol"},
		"TLS alert":         {[]byte{0x15, 3, 3, 0, 2, 2, 0x50}, "--tls.enabled"},
		"nothing":           {nil, "closed the connection"},
	} {
		t.Run(name, func(t *testing.T) {
			conn := open(t, &Dialer{}, serveRaw(t, func(c net.Conn) { _, _ = c.Write(test.reply) }))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := askMetadata(t.Context(), conn)
			runtime.ReadMemStats(&after)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
				t.Errorf("allocated %d bytes", allocated)
			}
		})
	}
}

func TestSilenceAndAnEndlessReplyEndAtTheDeadline(t *testing.T) {
	for name, respond := range map[string]func(net.Conn){
		"silent": func(c net.Conn) { _, _ = io.Copy(io.Discard, c) },
		"endless": func(c net.Conn) {
			_, err := c.Write(words(100<<20, 1))
			for i := 0; err == nil && i < 10_000; i++ {
				time.Sleep(time.Millisecond)
				_, err = c.Write([]byte{0})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			if err := askMetadata(ctx, open(t, &Dialer{}, serveRaw(t, respond))); !errors.Is(err, ErrNoAnswer) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAConnectionThatTheBrokerClosedIsDialledAgainWithinTheRequest(t *testing.T) {
	cluster, address := fakeBroker(t)
	conn := open(t, &Dialer{}, address)
	if err := askMetadata(t.Context(), conn); err != nil {
		t.Fatal(err)
	}
	closed := false
	cluster.ControlKey(int16(kmsg.Metadata), func(kmsg.Request) (kmsg.Response, error, bool) {
		closed = true
		return nil, errors.New("closing"), true
	})
	if err := askMetadata(t.Context(), conn); err != nil || !closed {
		t.Errorf("got %v; the broker closed the connection: %t", err, closed)
	}
}

func TestARequestThatTheBrokerLacksKeepsTheConnection(t *testing.T) {
	_, address := fakeBroker(t)
	conn := open(t, &Dialer{}, address)
	if _, err := Do[*kmsg.LeaderAndISRResponse](t.Context(), conn, kmsg.NewPtrLeaderAndISRRequest()); !errors.Is(err, ErrUnsupported) {
		t.Errorf("got %v", err)
	}
	if conn.session == nil {
		t.Error("the connection was dropped")
	}
}

func TestLogins(t *testing.T) {
	_, address := fakeBroker(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "secret"))
	if err := askMetadata(t.Context(), open(t, &Dialer{SASL: plain.Mechanism{Username: "ann", Password: "secret"}}, address)); err != nil {
		t.Errorf("with the right password: %v", err)
	}
	err := askMetadata(t.Context(), open(t, &Dialer{SASL: plain.Mechanism{Username: "ann", Password: "hunter2"}}, address))
	if err == nil || !strings.Contains(err.Error(), "PLAIN login") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a wrong password: %v", err)
	}
	if err := askMetadata(t.Context(), open(t, &Dialer{}, address)); err == nil || !strings.Contains(err.Error(), "--sasl.enabled") {
		t.Errorf("without a login: %v", err)
	}
}

func TestVersionsStayWhereTopicsHaveNames(t *testing.T) {
	broker := Versions{kmsg.Fetch: 18, kmsg.OffsetFetch: 10, kmsg.ListOffsets: 4, kmsg.OffsetForLeaderEpoch: 2}
	for req, want := range map[kmsg.Request]int16{&kmsg.FetchRequest{}: 12, &kmsg.OffsetFetchRequest{}: 9, &kmsg.ListOffsetsRequest{}: 4} {
		if got, err := broker.pick(req); got != want || err != nil {
			t.Errorf("%T: got v%d and %v, want v%d", req, got, err, want)
		}
	}
	if _, err := broker.pick(&kmsg.OffsetForLeaderEpochRequest{}); !errors.Is(err, ErrUnsupported) {
		t.Errorf("a version that needs ClusterAction: got %v", err)
	}
}

func FuzzReadReply(f *testing.F) {
	valid := (&kmsg.MetadataResponse{Version: 12, Brokers: []kmsg.MetadataResponseBroker{{Host: "b"}}}).AppendTo([]byte{1, 7, 2, 'h', 'i'})
	f.Add(append(words(uint32(len(valid)+4), 1), valid...))
	f.Add(append(words(14, 1), 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1))
	f.Add(words(0x7fffffff, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		reader := bytes.NewReader(data)
		if readReply(reader, 1, 1<<20, &kmsg.MetadataResponse{Version: 12}) == nil {
			if read, want := len(data)-reader.Len(), 4+int(binary.BigEndian.Uint32(data)); read != want {
				t.Errorf("read %d bytes of a frame of %d", read, want)
			}
		}
	})
}

func TestAPIVersionsIsAskedAgainAtAnOfferedVersion(t *testing.T) {
	for _, offered := range [][]kmsg.ApiVersionsResponseApiKey{{{ApiKey: 18, MinVersion: 2, MaxVersion: 3}}, {{ApiKey: 18, MinVersion: 3, MaxVersion: 3}}, nil} {
		cluster, address := fakeBroker(t)
		least := int16(2)
		if offered != nil {
			least = offered[0].MinVersion
		}
		cluster.ControlKey(int16(kmsg.ApiVersions), func(req kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			return &kmsg.ApiVersionsResponse{ErrorCode: int16(UnsupportedVersion), ApiKeys: offered}, nil, req.GetVersion() < least
		})
		if err := askMetadata(t.Context(), open(t, &Dialer{}, address)); err != nil {
			t.Errorf("%v: %v", offered, err)
		}
	}
}

func TestPipelinedRequestsAreAllSentBeforeTheFirstReply(t *testing.T) {
	client, server := net.Pipe()
	defer server.Close()
	go func() {
		var correlations [][]byte
		for range 3 {
			var size int32
			_ = binary.Read(server, binary.BigEndian, &size)
			frame := make([]byte, size)
			_, _ = io.ReadFull(server, frame)
			correlations = append(correlations, frame[4:8])
		}
		for i, correlation := range correlations[:2] { // the third is never answered
			body := (&kmsg.FindCoordinatorResponse{NodeID: int32(i)}).AppendTo(correlation)
			_, _ = server.Write(append(words(uint32(len(body))), body...))
		}
		server.Close()
	}()
	s := &session{dialer: &Dialer{}, conn: protocol.NewConn(client, clientID), versions: Versions{kmsg.FindCoordinator: 0}}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	replies, err := s.send(ctx, &kmsg.FindCoordinatorRequest{}, &kmsg.FindCoordinatorRequest{}, &kmsg.FindCoordinatorRequest{})
	if len(replies) != 2 || replies[1].(*kmsg.FindCoordinatorResponse).NodeID != 1 || err == nil {
		t.Errorf("got %v and %v", replies, err)
	}
}
