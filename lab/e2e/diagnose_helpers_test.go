package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochwatch/epochwatch/lab"
)

// diagnosis is the published JSON, spelled out here so that a renamed field fails a test.
type diagnosis struct {
	Findings []diagnosed `json:"findings"`
	NotSeen  []struct {
		What string `json:"what"`
		Why  string `json:"why"`
		Fix  string `json:"fix"`
	} `json:"not_seen"`

	code int
	text string
}

type diagnosed struct {
	Name     string `json:"name"`
	Severity string `json:"severity"`
	Cause    string `json:"cause"`
	Summary  string `json:"summary"`
	Verdict  string `json:"verdict"`
	Affected struct {
		Brokers []int32  `json:"brokers"`
		Groups  []string `json:"groups"`
		Topics  []string `json:"topics"`
	} `json:"affected"`
	Evidence []string  `json:"evidence"`
	Action   string    `json:"action"`
	Command  string    `json:"command"`
	Changes  []string  `json:"changes"`
	Culprits []culprit `json:"culprits"`
}

type culprit struct {
	ClientID        string `json:"client_id"`
	Host            string `json:"host"`
	Principal       string `json:"principal"`
	Software        string `json:"software"`
	TransactionalID string `json:"transactional_id"`
}

func parseDiagnosis(t *testing.T, text string, code int) diagnosis {
	t.Helper()
	d := diagnosis{code: code, text: text}
	if err := json.Unmarshal([]byte(text), &d); err != nil || d.Findings == nil || d.NotSeen == nil {
		t.Fatalf("not a report (%v):\n%s", err, text)
	}
	return d
}

func kafkaServerFlag(c *lab.Cluster) string { return "--kafka.server=" + strings.Join(c.Addrs(), ",") }

// diagnoseArgs watches for three seconds unless args say otherwise.
func diagnoseArgs(c *lab.Cluster, args ...string) []string {
	args, _ = withDefaultFlag(args, "--duration=", "3s")
	return append([]string{"diagnose", kafkaServerFlag(c)}, args...)
}

func runDiagnose(t *testing.T, c *lab.Cluster, args ...string) diagnosis {
	t.Helper()
	r := runCommand(t, "", append(diagnoseArgs(c, besideAFullDisk(t, args)...), "--json")...)
	if r.stdout == "" {
		t.Fatalf("exit %d without a report:\n%s", r.code, r.stderr)
	}
	return parseDiagnosis(t, r.stdout, r.code)
}

// find returns the first finding with the name and cause that affects all the groups.
func (d diagnosis) find(name, cause string, groups ...string) (diagnosed, error) {
	for _, f := range d.Findings {
		misses := func(group string) bool { return !slices.Contains(f.Affected.Groups, group) }
		if f.Name == name && f.Cause == cause && !slices.ContainsFunc(groups, misses) {
			return f, nil
		}
	}
	return diagnosed{}, fmt.Errorf("no %s with cause %s for groups %q in\n%s", name, cause, groups, d.text)
}

func (d diagnosis) expect(t *testing.T, code int, severity, name, cause string, groups ...string) diagnosed {
	t.Helper()
	f := try(d.find(name, cause, groups...))(t)
	if d.code != code || f.Severity != severity {
		t.Errorf("exit %d and %s, want %d and %s:\n%s", d.code, f.Severity, code, severity, d.text)
	}
	return f
}

// awaitVerdict reads the daemon's findings, for faults that must begin after a first poll.
func awaitVerdict(t *testing.T, d *daemon, name, cause string, groups ...string) (found diagnosed) {
	t.Helper()
	eventually(t, name+" with cause "+cause, func() (err error) {
		_, body := d.get("/api/v1/findings")
		found, err = parseDiagnosis(t, body, 0).find(name, cause, groups...)
		return err
	})
	return found
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	unwrapped := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if !strings.Contains(unwrapped, phrase) {
			t.Errorf("missing %q in\n%s", phrase, text)
		}
	}
}

// clientHost is a loopback address from which consumers connect, over links that a test can sever.
type clientHost struct {
	ip string

	mu      sync.Mutex
	links   []net.Conn
	severed func(broker string) bool
}

func (h *clientHost) dial(ctx context.Context, network, broker string) (net.Conn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.severed != nil && h.severed(broker) {
		return nil, errors.New("severed by the test")
	}
	link, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(h.ip)}}).DialContext(ctx, network, broker)
	if err == nil {
		h.links = append(h.links, link)
	}
	return link, err
}

func (h *clientHost) sever(which func(broker string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.severed = which
	for _, link := range h.links {
		if which(link.RemoteAddr().String()) {
			_ = link.Close()
		}
	}
}

// consume runs a group member until stop is called or the test ends. It opens no fetch session: franz-go gives
// them up at the first refusal, so tests of the cache use the lab's sessions, which come back as Java's do.
func (h *clientHost) consume(t *testing.T, c *lab.Cluster, group, topic string) (stop func()) {
	t.Helper()
	client := try(c.Client(kgo.Dialer(h.dial), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.Balancers(kgo.RangeBalancer()),
		kgo.SessionTimeout(5*time.Second), kgo.HeartbeatInterval(500*time.Millisecond), kgo.DisableFetchSessions()))(t)
	go func() {
		for t.Context().Err() == nil && !client.PollFetches(t.Context()).IsClientClosed() {
			time.Sleep(10 * time.Millisecond)
		}
	}()
	stop = sync.OnceFunc(func() {
		// A severed member would retry its farewell for a long time.
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = client.LeaveGroupContext(ctx)
		go client.Close()
	})
	t.Cleanup(stop)
	return stop
}
