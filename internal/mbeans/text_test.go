package mbeans

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/epochwatch/epochwatch/internal/opt"
)

func parseNode(text string) (Node, error) {
	page := newNodePage()
	if err := scanText(strings.NewReader(text), page); err != nil {
		return Node{}, err
	}
	return page.node()
}

func mustParse(t *testing.T, lines ...string) Node {
	t.Helper()
	n, err := parseNode(strings.Join(lines, "\n") + "\n")
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func scheme(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "schemes", name+".prom"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// hiddenByScheme lists the sample pages, which all describe the same broker, with what each leaves out.
var hiddenByScheme = map[string]string{
	"rules":                "",
	"packed-label":         "rebalance counts, the controller epoch",
	"no-rules":             "",
	"strimzi-rules":        "rebalance counts",
	"confluent-broker":     "rebalance counts",
	"confluent-controller": "rebalance counts",
	"strimzi-reporter":     "",
}

func TestEveryNamingSchemeGivesTheSameNode(t *testing.T) {
	for name, hidden := range hiddenByScheme {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t, scheme(t, name))
			wantEqual(t, hiddenNames(got), hidden)
			wantEqual(t, [3]float64{got.Requests["Fetch"], got.Requests["Heartbeat"], got.Requests["LeaveGroup"]}, [3]float64{500, 30, 0})
			want := Node{
				Sessions: opt.Of(21.0), CachedPartitions: opt.Of(1500.0), Evictions: opt.Of(8.0),
				Errors:    map[RequestError]float64{{"Fetch", "FETCH_SESSION_ID_NOT_FOUND"}: 6, {"OffsetForLeaderEpoch", "FENCED_LEADER_EPOCH"}: 2},
				AllErrors: true, Requests: got.Requests, Hidden: got.Hidden,
				UnderMinISR: opt.Of(1.0), UnderMinISRNames: map[TopicPartition]bool{{"a.b", "2"}: true},
				Load: Load{BytesIn: opt.Of(700.0), BytesOut: opt.Of(900.0), P99: map[string]float64{"Produce": 12}, Handlers: got.Load.Handlers},
			}
			if idle := got.Load.Handlers; cmp.Or(idle.LastMinute, idle.Nanoseconds, idle.Rate) != opt.Of(map[bool]float64{true: 4e12, false: 0.25}[name == "strimzi-rules"]) {
				t.Errorf("the idle time is %+v", idle)
			}
			if !strings.Contains(hidden, "rebalance") {
				want.Rebalances = map[string]float64{"classic": 11}
			}
			if !strings.Contains(hidden, "epoch") {
				want.RaftEpoch, want.RaftLeader = opt.Of(4.0), opt.Of(100.0)
			}
			wantEqual(t, got, want)
		})
	}
}

func TestLowerCaseNamesAndCRLF(t *testing.T) {
	text := scheme(t, "no-rules")
	changed := strings.NewReplacer("FetchSessionCache_Value", "fetchsessioncache_value", "RequestMetrics_Count", "requestmetrics_count", "\n", "\r\n")
	wantEqual(t, mustParse(t, changed.Replace(text)), mustParse(t, text))
}

func TestRequestsStandAtZeroBeforeTheFirst(t *testing.T) {
	got := mustParse(t, `kafka_network_requestmetrics_requests_total{request="Metadata",version="12"} 3`)
	for _, request := range countedRequests {
		if count, ok := got.Requests[request]; !ok || count != 0 {
			t.Errorf("%s: %v, %v", request, count, ok)
		}
	}
}

func TestFilterByRequestGivesNoZeros(t *testing.T) {
	for requests, want := range map[string]struct{ fetches, heartbeats, errors, hint bool }{
		"Produce FetchConsumer FetchFollower": {hint: true},
		"Produce FetchConsumer Metadata":      {hint: true},
		"Produce Fetch":                       {fetches: true, hint: true},
		"Produce ApiVersions":                 {fetches: true, heartbeats: true, errors: true},
		"Fetch FetchConsumer Metadata":        {fetches: true, heartbeats: true, errors: true},
		"BrokerHeartbeat":                     {fetches: true, errors: true},
		"Vote":                                {fetches: true, heartbeats: true, errors: true},
	} {
		var labelled, inName []string
		for request := range strings.FieldsSeq(requests) {
			const family = "kafka_network_requestmetrics_"
			labelled = append(labelled, family+`requests_total{version="1",request="`+request+`"} 9`,
				family+`errors_total{error="NONE",request="`+request+`"} 9`)
			inName = append(inName, family+"requestspersec_request_"+strings.ToLower(request)+`{version="1"} 9`,
				family+"errorspersec_request_"+strings.ToLower(request)+`{error="NONE"} 9`)
		}
		for _, lines := range [][]string{labelled, inName} {
			n := mustParse(t, lines...)
			got := want
			_, got.fetches = n.Requests["Fetch"]
			_, got.heartbeats = n.Requests["Heartbeat"]
			got.errors, got.hint = n.AllErrors, strings.Contains(hiddenNames(n), "error counts, request counts")
			if got != want {
				t.Errorf("%s, as in %s: got %+v, want %+v", requests, lines[0], got, want)
			}
		}
	}
}

func TestHiddenDependsOnTheNode(t *testing.T) {
	const (
		broker     = "kafka_server_replicamanager_leadercount 3"
		controller = "kafka_controller_kafkacontroller_activecontrollercount 1"
		load       = ", bytes in and out, the handlers' idle time, request times"
	)
	for name, tc := range map[string]struct {
		lines []string
		want  string
	}{
		"KRaft broker":     {[]string{broker}, "the fetch-session cache, error counts, request counts, rebalance counts, the controller epoch" + load},
		"controller only":  {[]string{controller}, "error counts, request counts, the controller epoch"},
		"ZooKeeper broker": {[]string{broker, controller, `kafka_network_requestmetrics_errors_total{request="UpdateMetadata",error="NONE"} 1`}, "the fetch-session cache, error counts, request counts, rebalance counts, unclean elections" + load},
		"starting broker":  {[]string{broker, "kafka_server_kafkaserver_brokerstate 1"}, ""},
		"errors of other requests only": {
			[]string{controller, `kafka_network_requestmetrics_errors_total{request="Vote",error="NONE"} 1`, `kafka_network_requestmetrics_requests_total{request="Fetch"} 9`},
			"error counts, the controller epoch",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t, tc.lines...)
			wantEqual(t, hiddenNames(got), tc.want)
			if got.Sessions.Known || got.AllErrors && strings.Contains(tc.want, "error counts") {
				t.Errorf("a hidden value is known: %+v", got)
			}
		})
	}
}

func TestFixIsInTheEndpointsSyntax(t *testing.T) {
	const meter = `kafka_network_requestmetrics_errorspersec_total{request="Metadata",error="NONE"} 1`
	if fix := mustParse(t, meter).Hidden[0].Fix; !strings.Contains(fix, "allowList: - 'kafka_server_fetchsessioncache.*'") {
		t.Error(fix)
	}
	if fix := mustParse(t, meter, "jmx_scrape_error 0").Hidden[0].Fix; !regexp.MustCompile(`pattern: 'kafka.server<type=FetchSessionCache.* before them all.*includeObjectNames.*excludeObjectNames`).MatchString(fix) {
		t.Error(fix)
	}
}

func TestBitnamisNames(t *testing.T) {
	const server, meter = "kafka_server_", `kafka_network_requestmetrics_errorspersec_count{request="`
	got := mustParse(t,
		server+"fetchsessioncache_total_numincrementalfetchsessions_value 40.0",
		server+"fetchsessioncache_total_numincrementalfetchpartitionscached_value 700.0",
		server+"fetchsessioncache_total_incrementalfetchsessionevictionspersec_count 9.0",
		server+"fetchsessioncache_total_incrementalfetchsessionevictionspersec_oneminuterate 0.5",
		server+"replicamanager_total_underminisrpartitioncount_value 2.0",
		server+"brokertopicmetrics_total_bytesinpersec_count 800.0",
		server+`brokertopicmetrics_bytesinpersec_count{topic="a",} 300.0`,
		server+"kafkarequesthandlerpool_total_requesthandleravgidlepercent_oneminuterate 0.75",
		meter+`Metadata, error=NONE",} 5.0`, meter+`Fetch, error=INVALID_FETCH_SESSION_EPOCH",} 3.0`)
	wantEqual(t,
		[]opt.Value[float64]{
			got.Sessions, got.CachedPartitions, got.Evictions, got.UnderMinISR, got.Load.BytesIn, got.Load.Handlers.LastMinute,
			got.ErrorCount("Fetch", "INVALID_FETCH_SESSION_EPOCH"), got.ErrorCount("Fetch", "FETCH_SESSION_ID_NOT_FOUND"),
		},
		[]opt.Value[float64]{opt.Of(40.0), opt.Of(700.0), opt.Of(9.0), opt.Of(2.0), opt.Of(800.0), opt.Of(0.75), opt.Of(3.0), opt.Of(0.0)})
}

func TestOneErrorMeterSaysNothingOfTheOthers(t *testing.T) {
	for _, shown := range []RequestError{{"Fetch", "FETCH_SESSION_ID_NOT_FOUND"}, {"Metadata", "UNKNOWN_TOPIC_OR_PARTITION"}} {
		got := mustParse(t, fmt.Sprintf(`kafka_network_RequestMetrics_Count{name="ErrorsPerSec",request=%q,error=%q} 12`, shown.Request, shown.Error))
		if got.ErrorCount(shown.Request, shown.Error) != opt.Of(12.0) || got.ErrorCount("Fetch", "INVALID_FETCH_SESSION_EPOCH").Known || !strings.Contains(hiddenNames(got), "error counts") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestIdentity(t *testing.T) {
	const process = "process_start_time_seconds 1.6999999905E9"
	got := mustParse(t, `kafka_server_app_info_StartTimeMs{id="3"} 1.700000000123E12`, `kafka_server_app_info{version="4.1.0"} 1`, process)
	if got.ID != opt.Of[int32](3) || got.Version != "4.1.0" || !got.StartTime.V.Equal(time.UnixMilli(1700000000123)) {
		t.Errorf("%+v", got)
	}
	wantEqual(t, mustParse(t, "kafka_server_x 1", process).StartTime, opt.Of(time.UnixMilli(1699999990500)))
}

func TestLongLineOfAnotherFamilyIsSkipped(t *testing.T) {
	long := `other{a="` + strings.Repeat("x", 3*maxLineBytes) + `"} 1`
	wantEqual(t, mustParse(t, long, "kafka_server_raft_metrics_current_epoch 4 1700000000000").RaftEpoch, opt.Of(4.0))
}

func TestBadPages(t *testing.T) {
	const meter = "kafka_network_requestmetrics_errors_total"
	for name, tc := range map[string]struct{ text, want string }{
		"empty":          {"", "no metrics of a Kafka broker"},
		"node_exporter":  {"node_load1 0.5\n", "port 11001"},
		"kafka_exporter": {"kafka_brokers 3\nkafka_controller_epoch 1\n", "no metrics of a Kafka broker"},
		"JSON":           {`{"status": "ok"}`, "not Prometheus text"},
		"HTML":           {"<html lang=en>\n", "not Prometheus text"},
		"cut off":        {"kafka_server_x 1\n" + meter + `{request="Fetch",error="X"} 12`, "middle of a line"},
		"no value":       {meter + "{request=\"Fetch\"}\n", "not valid"},
		"open quote":     {meter + "{request=\"Fetch} 1\n", "not valid"},
		"long line":      {meter + " 1" + strings.Repeat(" ", maxLineBytes) + "\n", "not valid"},
		"failed scrape":  {"kafka_server_x 1\njmx_scrape_error 1.0\n", "jmx_scrape_error"},
		"too many":       {strings.Repeat(meter+" 1\n", maxSamples+1), "single JVM"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parseNode(tc.text)
			wantError(t, err, tc.want)
		})
	}
}

const consumerText = `kafka_consumer_consumer_coordinator_metrics_heartbeat_total{client_id="\"a:1\""} 7.0
kafka_consumer_consumer_coordinator_metrics_heartbeat_rate{client_id="\"a:1\""} 0.3
kafka_consumer_consumer_coordinator_metrics_last_heartbeat_seconds_ago{client_id="\"a:1\""} 2.0
kafka_consumer_consumer_coordinator_metrics_heartbeat{clientId="b"} 0.0
kafka_consumer_consumer_metrics_last_poll_seconds_ago{clientId="b"} -1.0
kafka_consumer_coordinator_heartbeat_total{client_id="spring",kafka_version="3.9.0"} 300.0
kafka_consumer_coordinator_heartbeat_rate{client_id="spring",kafka_version="3.9.0"} 0.3
kafka_consumer_coordinator_last_heartbeat_seconds_ago{client_id="spring",kafka_version="3.9.0"} 1.0
kafka_consumer_last_poll_seconds_ago{client_id="spring",kafka_version="3.9.0"} 40.0
`

func TestTextConsumers(t *testing.T) {
	page := newConsumerPage()
	_, err := page.consumers()
	wantError(t, err, "none is open")
	if err := scanText(strings.NewReader(consumerText), page); err != nil {
		t.Fatal(err)
	}
	got, _ := page.consumers()
	wantEqual(t, got, []Consumer{
		{ClientID: "a:1", Heartbeats: opt.Of(7.0), LastHeartbeatAge: opt.Of(2.0)},
		{ClientID: "b", Heartbeats: opt.Of(0.0)},
		{ClientID: "spring", Heartbeats: opt.Of(300.0), LastHeartbeatAge: opt.Of(1.0), LastPollAge: opt.Of(40.0)},
	})
}

func FuzzText(f *testing.F) {
	for name := range hiddenByScheme {
		f.Add(scheme(f, name))
	}
	f.Add(consumerText)
	f.Add("kafka_network_requestmetrics_errorspersec_request_fetch 1\nkafka_network_requestmetrics_errors{request=\"\xff,\",error=\"\\")
	f.Fuzz(func(t *testing.T, text string) {
		n, _ := parseNode(text)
		for key, count := range n.Errors {
			if key.Error == noError || !utf8.ValidString(key.Request) || !utf8.ValidString(key.Error) || !isFinite(count) {
				t.Errorf("%q: %v", key, count)
			}
		}
		page := newConsumerPage()
		_ = scanText(strings.NewReader(text), page)
		for id := range page.reading {
			if !utf8.ValidString(id) {
				t.Errorf("%q cannot be a label", id)
			}
		}
	})
}

// BenchmarkText reads a page like that of a broker with 20,000 partitions.
func BenchmarkText(b *testing.B) {
	var page strings.Builder
	for _, name := range []string{"Size", "LogEndOffset", "LogStartOffset", "NumLogSegments", "UnderMinIsr"} {
		for i := range 20_000 {
			fmt.Fprintf(&page, "kafka_log_Log_Value{name=%q,topic=\"topic-%d\",partition=\"%d\",} 1234.0\n", name, i/10, i%10)
		}
	}
	page.WriteString(scheme(b, "no-rules"))
	b.SetBytes(int64(page.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := parseNode(page.String()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestSamplesForEachTopicAndPartitionDoNotCountTowardsTheLimit(t *testing.T) {
	perPartition := `kafka_cluster_Partition_Value{name="UnderMinIsr",topic="t",partition="0",} 0.0
kafka_cluster_Partition_Value{name="ReplicasCount",topic="t",partition="0",} 3.0
kafka_server_BrokerTopicMetrics_Count{name="BytesInPerSec",topic="t",} 5.0
`
	got := mustParse(t, strings.Repeat(perPartition, maxSamples+1))
	if got.UnderMinISR != opt.Of(0.0) || got.Load.BytesIn.Known {
		t.Errorf("got %+v", got)
	}
}
