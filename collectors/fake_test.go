package collectors

import (
	"bytes"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// fake is three in-process brokers, for the faults and the scale that a real cluster cannot show on demand.
type fake struct {
	*kfake.Cluster
	t         *testing.T
	client    *kgo.Client
	listeners []*faultyListener // by broker id
	cfg       config.Cluster
	log       bytes.Buffer
	now       time.Time
}

func newFake(t *testing.T, options ...kfake.Opt) *fake {
	t.Helper()
	f := &fake{t: t, cfg: config.DefaultCluster(), now: time.Now()}
	listen := func(network, address string) (net.Listener, error) {
		inner, err := net.Listen(network, address)
		f.listeners = append(f.listeners, &faultyListener{Listener: inner, conns: map[net.Conn]bool{}})
		return f.listeners[len(f.listeners)-1], err
	}
	var err error
	f.Cluster, err = kfake.NewCluster(append(options, kfake.NumBrokers(3), kfake.ListenFn(listen))...)
	f.must(err)
	t.Cleanup(f.Close)
	f.cfg.Servers, f.cfg.PollTimeout = f.ListenAddrs(), config.Duration(time.Minute)
	f.client, err = kgo.NewClient(kgo.SeedBrokers(f.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.DisableClientMetrics(), kgo.RetryBackoffFn(func(int) time.Duration { return 0 }))
	f.must(err)
	t.Cleanup(f.client.Close)
	return f
}

func (f *fake) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fake) produce(topic string, partition int32, count int) {
	f.t.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition}
	}
	f.must(f.client.ProduceSync(f.t.Context(), records...).FirstErr())
}

// commit sets the group's offset on the first partitions of a topic.
func (f *fake) commit(group, topic string, at ...int64) {
	f.t.Helper()
	var offsets kadm.Offsets
	for p, offset := range at {
		offsets.AddOffset(topic, int32(p), offset, -1)
	}
	f.must(kadm.NewClient(f.client).CommitAllOffsets(f.t.Context(), group, offsets))
}

// poller returns a function that polls, one interval later each time.
func (f *fake) poller() func() *snapshot.Cluster {
	f.t.Helper()
	p, err := NewPoller(f.cfg, Options{Logger: slog.New(slog.NewTextHandler(&f.log, nil)), Now: func() time.Time { return f.now }, KeepEventsFor: time.Hour})
	f.must(err)
	f.t.Cleanup(p.Close)
	return func() *snapshot.Cluster {
		f.now = f.now.Add(time.Duration(f.cfg.PollInterval))
		return p.Poll(f.t.Context())
	}
}

func (f *fake) logLines(part string) (n int) {
	for line := range strings.Lines(f.log.String()) {
		if strings.Contains(line, part) {
			n++
		}
	}
	return n
}

// countRequests returns a function that gives the requests since its last call.
func (f *fake) countRequests() func() map[kmsg.Key]int {
	var mu sync.Mutex
	counts := map[kmsg.Key]int{}
	f.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		counts[kmsg.Key(req.Key())]++
		return nil, nil, false
	})
	return func() map[kmsg.Key]int {
		mu.Lock()
		defer mu.Unlock()
		taken := counts
		counts = map[kmsg.Key]int{}
		return taken
	}
}

// faultyListener can swallow a broker's replies, or drop its connections.
type faultyListener struct {
	net.Listener
	silent atomic.Bool
	mu     sync.Mutex
	conns  map[net.Conn]bool
}

func (l *faultyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[conn] = true
	return faultyConn{conn, l}, nil
}

func (l *faultyListener) dropConnections() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		conn.Close()
	}
	clear(l.conns)
}

type faultyConn struct {
	net.Conn
	listener *faultyListener
}

func (c faultyConn) Write(b []byte) (int, error) {
	if c.listener.silent.Load() {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

// series maps name{value,value} to its sample, and fails on a repeat.
type series map[string]float64

type seriesSink struct {
	t    *testing.T
	name string
	all  series
}

func (s seriesSink) Sample(value float64, labelValues []string) {
	key := s.name + "{" + strings.Join(labelValues, ",") + "}"
	if _, repeated := s.all[key]; repeated {
		s.t.Errorf("%s is emitted twice", key)
	}
	s.all[key] = value
}

func scrape(t *testing.T, c *snapshot.Cluster) series {
	all := series{}
	for _, family := range Catalogue() {
		family.Collect(c, seriesSink{t, family.Name, all})
	}
	return all
}

func (s series) expect(t *testing.T, want series, absent ...string) {
	t.Helper()
	for key, value := range want {
		if got, found := s[key]; !found || got != value {
			t.Errorf("%s is %v (present: %t), want %v", key, got, found, value)
		}
	}
	for _, part := range absent {
		for key := range s {
			if strings.Contains(key, part) {
				t.Errorf("%s should be absent", key)
			}
		}
	}
}
