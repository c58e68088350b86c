package mbeans

import (
	"context"
	"errors"
	"math"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/jmx"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// jvm holds numbers by "ObjectName/attribute".
type jvm map[string]float64

func (j jvm) Close() error { return nil }

func (j jvm) Query(_ context.Context, patterns ...jmx.Name) ([][]jmx.Name, error) {
	matches := make([][]jmx.Name, len(patterns))
	for i, pattern := range patterns {
		for key := range j {
			name := path.Dir(key)
			if ok, _ := path.Match(string(pattern), name); ok && !slices.Contains(matches[i], jmx.Name(name)) {
				matches[i] = append(matches[i], jmx.Name(name))
			}
		}
	}
	return matches, nil
}

func (j jvm) Read(_ context.Context, attributes ...jmx.Attribute) ([]jmx.Value, error) {
	values := make([]jmx.Value, len(attributes))
	for i, a := range attributes {
		values[i].Number, values[i].IsNumber = j[string(a.Bean)+"/"+a.Name]
	}
	return values, nil
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func hiddenNames(n Node) string {
	var names []string
	for _, h := range n.Hidden {
		names = append(names, h.What)
	}
	return strings.Join(names, ", ")
}

func TestJMXNode(t *testing.T) {
	got, err := (&jmxSource{jvm{
		"kafka.server:type=app-info,id=7/StartTimeMs":                                    1700000000123,
		fetchSessionCache + ",name=NumIncrementalFetchSessions/Value":                    0,
		requestMetrics + ",name=TotalTimeMs,request=Fetch/Count":                         90,
		requestMetrics + ",name=TotalTimeMs,request=Heartbeat/Count":                     0,
		requestMetrics + ",name=ErrorsPerSec,request=Fetch,error=NONE/Count":             85,
		requestMetrics + ",name=ErrorsPerSec,error=UNKNOWN_MEMBER_ID,request=Sync/Count": 5,
		groupCoordinator + "/consumer-group-rebalance-count":                             2,
		raftMetrics + "/current-leader":                                                  -1,
		raftMetrics + "/current-epoch":                                                   math.NaN(),
	}}).ReadNode(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, Node{
		ID: opt.Of[int32](7), StartTime: opt.Of(time.UnixMilli(1700000000123)),
		Sessions: opt.Of(0.0), RaftLeader: opt.Of(-1.0),
		Requests: map[string]float64{"Fetch": 90, "Heartbeat": 0},
		Errors:   map[RequestError]float64{{"Sync", "UNKNOWN_MEMBER_ID"}: 5}, AllErrors: true,
		Rebalances: map[string]float64{"consumer": 2},
	})
}

func TestJMXTellsNoErrorsYetFromFilteredErrors(t *testing.T) {
	for fetches, wantHidden := range map[float64]bool{0: false, 9: true} {
		got, err := (&jmxSource{jvm{
			"kafka.server:type=KafkaServer,name=BrokerState/Value":   brokerRunning,
			requestMetrics + ",name=TotalTimeMs,request=Fetch/Count": fetches,
		}}).ReadNode(t.Context())
		if err != nil || got.AllErrors == wantHidden || strings.Contains(hiddenNames(got), "error counts") != wantHidden {
			t.Errorf("after %v fetches: %+v, %v", fetches, got, err)
		}
	}
}

func TestJMXWithoutKafka(t *testing.T) {
	s := &jmxSource{jvm{"java.lang:type=Runtime/StartTime": 1}}
	if _, err := s.ReadNode(t.Context()); !errors.Is(err, errNoNodeBeans) {
		t.Error(err)
	}
	if _, err := s.ReadConsumers(t.Context()); !errors.Is(err, errNoConsumerBeans) {
		t.Error(err)
	}
}

func TestJMXConsumers(t *testing.T) {
	got, err := (&jmxSource{jvm{
		`kafka.consumer:type=consumer-coordinator-metrics,client-id="a:1"/heartbeat-total`:            0,
		`kafka.consumer:type=consumer-coordinator-metrics,client-id="a:1"/last-heartbeat-seconds-ago`: -1,
		`kafka.consumer:type=consumer-metrics,client-id=b/last-poll-seconds-ago`:                      4,
	}}).ReadConsumers(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, []Consumer{{ClientID: "a:1", Heartbeats: opt.Of(0.0)}, {ClientID: "b", LastPollAge: opt.Of(4.0)}})
}
