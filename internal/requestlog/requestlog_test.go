package requestlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/requestlog/requestlogtest"
)

type (
	Log    = requestlogtest.Log
	Client = requestlogtest.Client
	Fetch  = requestlogtest.Fetch
)

func judge(text string) *Report {
	var t Tally
	for line := range strings.Lines(text) {
		t.Add([]byte(line))
	}
	return t.Report(t.Addresses())
}

func outcome(r *Report) string {
	v := r.Verdict()
	text := string(v.Cause)
	for _, c := range v.Culprits {
		text += " " + c.Name()
	}
	return text
}

func numbered(prefix string) func(int) Client {
	return func(i int) Client { return Client{ID: fmt.Sprint(prefix, 1000+i)} }
}

func randomText(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestWhoIsAccused(t *testing.T) {
	const letters, hex = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789abcdef"
	randomIDs := func(id func(*rand.Rand) string) func(*Log) {
		random := rand.New(rand.NewPCG(1, 2))
		return func(l *Log) { l.Leak(func(int) Client { return Client{ID: id(random)} }) }
	}
	visits := func(uses int, closes func(i int) bool) func(*Log) {
		return func(l *Log) {
			l.Every(time.Second/2, func(i int, at time.Duration) { l.Visit(numbered("job-")(i), at, i%2 == 0, uses, closes(i)) })
		}
	}
	for name, test := range map[string]struct {
		beside func(*Log)
		want   string
	}{
		"nobody":                {func(*Log) {}, "cache_too_small"},
		"a new id each time":    {func(l *Log) { l.Leak(numbered("consumer-api-")) }, "session_leak consumer-api-* on 10.0.0.7"},
		"one id, new ports":     {func(l *Log) { l.Leak(func(int) Client { return Client{ID: "api"} }) }, "session_leak api on 10.0.0.7"},
		"ids like the victims'": {func(l *Log) { l.Leak(numbered("consumer-shop-")) }, "session_leak consumer-shop-* on 10.0.0.7"},
		"ids with UUIDs": {randomIDs(func(r *rand.Rand) string {
			return "consumer-" + randomText(r, hex, 8) + "-" + randomText(r, hex, 4) + "-1"
		}), "session_leak consumer-* on 10.0.0.7"},
		"ids of random letters":  {randomIDs(func(r *rand.Rand) string { return "api-" + randomText(r, letters, 10) }), "session_leak api-* on 10.0.0.7"},
		"ids of random anything": {randomIDs(func(r *rand.Rand) string { return "api_" + randomText(r, letters+hex, 6) }), "session_leak api_* on 10.0.0.7"},
		"two words and a random one": {randomIDs(func(r *rand.Rand) string {
			return "price-lookup-" + randomText(r, letters[:26]+"234567", 8)
		}), "session_leak price-lookup-* on 10.0.0.7"},
		"wholly random ids":     {randomIDs(func(r *rand.Rand) string { return randomText(r, letters+hex, 8) }), `session_leak "*" on 10.0.0.7`},
		"an IPv6 host":          {func(l *Log) { l.Leak(func(int) Client { return Client{ID: "api", Host: "[fd00:0:0:0:0:0:0:7]"} }) }, "session_leak api on fd00:0:0:0:0:0:0:7"},
		"a few fetches each":    {visits(5, func(int) bool { return false }), "session_leak job-* on 10.0.0.7"},
		"clients that close":    {visits(5, func(int) bool { return true }), "cache_too_small"},
		"some closes go unseen": {visits(0, func(i int) bool { return i%10 != 0 }), "cache_too_small"},
		"a session with every fetch": {func(l *Log) {
			l.Every(time.Second/2, func(i int, at time.Duration) {
				l.Add(Fetch{Client: Client{ID: "sarama", Port: 9999}, At: at, Granted: l.Next() * (i % 2)})
			})
		}, "session_leak sarama on 10.0.0.7"},
		"a follower that does that": {func(l *Log) {
			l.Every(time.Second, func(_ int, at time.Duration) {
				l.Add(Fetch{Client: Client{ID: "broker-3", Port: 9999, Follower: true}, At: at, Granted: l.Next()})
			})
		}, "cache_too_small"},
		"a new connection for each fetch of one session": {func(l *Log) {
			for id := 1e6; id < 1e6+5; id++ {
				l.Every(time.Second, func(i int, at time.Duration) {
					l.Add(Fetch{Client: Client{ID: "proxied", Port: l.Next()}, At: at, Session: int(id) * min(i, 1), Epoch: i, Granted: int(id)})
				})
			}
		}, "cache_too_small"},
		"slow readers": {func(l *Log) {
			for i := range 20 {
				c := Client{ID: fmt.Sprint("slow-", i), Port: l.Next()}
				l.Add(Fetch{Client: c, At: time.Duration(2*i) * time.Second, Granted: c.Port})
				if i < 3 {
					l.Add(Fetch{Client: c, At: time.Duration(2*i+50) * time.Second, Session: c.Port, Epoch: 1, Granted: c.Port})
				}
			}
		}, "cache_too_small"},
		"refused clients that come and go": {func(l *Log) {
			l.Every(time.Second, func(i int, at time.Duration) { l.Visit(numbered("job-")(i), at, false, 0, false) })
		}, "undetermined"},
		"out of sequence again and again": {func(l *Log) {
			l.Every(time.Second, func(_ int, at time.Duration) {
				l.Add(Fetch{Client: Client{ID: "consumer-shop-77", Port: 9999}, At: at, Session: 1e6, Epoch: 5, ErrorCode: 71})
			})
		}, "client_bug consumer-shop-77 on 10.0.0.7"},
		"many out of sequence once": {func(l *Log) {
			for _, f := range slices.Clone(l.Fetches) {
				if f.At == 30*time.Second && f.Granted != 0 {
					f.Granted, f.ErrorCode = 0, 71
					l.Add(f)
				}
			}
		}, "cache_too_small"},
	} {
		t.Run(name, func(t *testing.T) {
			var l Log
			l.Crowd()
			test.beside(&l)
			if r := judge(l.Text(Fetch.Plain)); outcome(r) != test.want {
				t.Errorf("got %s, want %s: %+v", outcome(r), test.want, r.Applications)
			}
		})
	}
}

func TestALeakOnManyHostsIsNamedOnEachThatShowsIt(t *testing.T) {
	var l Log
	l.Crowd()
	l.Leak(func(i int) Client { return Client{ID: fmt.Sprint("api-", i), Host: fmt.Sprint("10.1.0.", i%7)} })
	if v := judge(l.Text(Fetch.Plain)).Verdict(); len(v.Culprits) != 7 || slices.ContainsFunc(v.Culprits, func(c api.Culprit) bool { return c.ClientID != "api-*" }) {
		t.Errorf("got %+v", v)
	}
}

func TestCountsAndDemand(t *testing.T) {
	var l Log
	l.Crowd()
	l.Every(time.Second, func(_ int, at time.Duration) {
		l.Add(Fetch{Client: Client{ID: "rdkafka", Port: 9998}, At: at, Epoch: -1})
		l.Add(Fetch{Client: Client{ID: "throttled", Port: 9999}, At: at, Throttle: 20})
	})
	r := judge(l.Text(Fetch.Plain))
	if want := (Demand{InUse: 21, Waiting: 30, Followers: 1}); r.Demand != want || r.Verdict().Slots != 80 || r.Span != time.Minute {
		t.Errorf("got %+v and %+v over %s", r.Demand, r.Verdict(), r.Span)
	}
	want := Application{"consumer-shop-*", Origin{"10.0.0.7", "User:ANONYMOUS", "apache-kafka-java 4.4.0"}, Victim, 50,
		Counts{Fetches: 50 * 61, Asked: 30 * 60, Refused: 30 * 60, Reused: 20 * 61, Evicted: 30}}
	if victims := r.With(Victim); len(victims) != 1 || victims[0] != want {
		t.Errorf("got %+v, want %+v", victims, want)
	}
}

func leakingLog(id string) *Log {
	l := &Log{}
	l.Crowd()
	l.Leak(func(int) Client { return Client{ID: id} })
	return l
}

func wrap(before, text, after string) string {
	quoted, _ := json.Marshal(text)
	return before + string(quoted) + after
}

func layouts() map[string]func(Fetch) string {
	iso := func(f Fetch) string { return f.Time().Format(time.RFC3339Nano) }
	ecs := func(f Fetch) string { return wrap(`{"@timestamp":"`+iso(f)+`","message":`, f.Message(), `}`) }
	docker := func(f Fetch) string { return wrap(`{"log":`, ecs(f)+"\n", `,"time":"`+iso(f)+`"}`) }
	return map[string]func(Fetch) string{
		"plain": Fetch.Plain, "no stamp": Fetch.Message, "ECS": ecs, "Docker around ECS": docker,
		"CRLF":       func(f Fetch) string { return f.Plain() + "\r" },
		"CRI":        func(f Fetch) string { return "[pod/kafka-0] " + iso(f) + " stdout F " + f.Plain() },
		"syslog":     func(f Fetch) string { return f.Time().Format(time.Stamp) + " host kafka[1]: " + f.Message() },
		"stamp last": func(f Fetch) string { return wrap(`{"message":`, f.Message(), `,"@timestamp":"`+iso(f)+`"}`) },
		"JsonLayout": func(f Fetch) string {
			return wrap(fmt.Sprintf(`{"instant":{"epochSecond":%d},"message":`, f.Time().Unix()), f.Message(), `}`)
		},
		"GELF": func(f Fetch) string {
			return wrap(`{"short_message":`, f.Message(), fmt.Sprintf(`,"timestamp":%.3f}`, float64(f.Time().UnixMilli())/1000))
		},
		"three wrappings": func(f Fetch) string { return wrap(`{"msg":`, docker(f), `}`) },
	}
}

func TestEveryLayoutGivesTheSameCulprit(t *testing.T) {
	const id = `a\"b,"request":null,"sessionId":5 <é>` + "\n\\"
	for name, layout := range layouts() {
		r := judge(leakingLog(id).Text(layout))
		if v := r.Verdict(); len(v.Culprits) != 1 || v.Culprits[0].ClientID != id || r.Span.Round(5*time.Second) != time.Minute || r.Lines[CutLine] > 0 {
			t.Errorf("%s: got %+v over %s, from the lines %v", name, v, r.Span, r.Lines)
		}
	}
}

func TestAnEarlierCaptureInTheFileChangesNothing(t *testing.T) {
	var earlier Log
	earlier.Crowd()
	text := earlier.Text(func(f Fetch) string { f.At -= 3 * time.Hour; return f.Plain() }) + leakingLog("api").Text(Fetch.Plain)
	if r := judge(text); outcome(r) != "session_leak api on 10.0.0.7" || r.Demand.Sessions() != 51 {
		t.Errorf("got %s and %+v", outcome(r), r.Demand)
	}
}

func TestAShortLogAccusesNobody(t *testing.T) {
	l := Log{Lasts: 14 * time.Second}
	l.Every(time.Second/10, func(i int, at time.Duration) { l.Visit(numbered("api-")(i), at, true, 0, false) })
	if v := judge(l.Text(Fetch.Plain)).Verdict(); len(v.Culprits) > 0 || !strings.Contains(v.Text, "too short") {
		t.Errorf("got %+v", v)
	}
}

func TestACutLineIsNeverAFetch(t *testing.T) {
	for name, layout := range layouts() {
		line := layout(Fetch{Client: Client{ID: "a"}, Granted: 12345})
		for length := range strings.LastIndex(line, "4.4.0") + len("4.4.0") {
			if kind := new(Tally).Add([]byte(line[:length])); kind != CutLine && kind != OtherLine {
				t.Fatalf("%s: %s is of kind %d", name, line[:length], kind)
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	const clients = 300_000
	var (
		tally  Tally
		random = rand.New(rand.NewPCG(1, 2))
		stats  runtime.MemStats
	)
	for i := range clients {
		c := Client{ID: "api-" + randomText(random, "ghijklmnopqrstuvwxyz", 250), Port: i}
		tally.Add([]byte(Fetch{Client: c, At: time.Minute * time.Duration(i) / clients, Granted: i + 1}.Plain()))
	}
	r := tally.Report(tally.Addresses())
	runtime.GC()
	if runtime.ReadMemStats(&stats); stats.HeapAlloc > 36<<20 || outcome(r) != "session_leak api-* on 10.0.0.7" || r.Applications[0].Asked != clients {
		t.Errorf("%d MiB for %s, %+v", stats.HeapAlloc>>20, outcome(r), r.Applications[0])
	}
	runtime.KeepAlive(&tally)
}

func FuzzAdd(f *testing.F) {
	for _, layout := range layouts() {
		f.Add(layout(Fetch{Client: Client{ID: "a"}, Granted: 1}))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v := judge(text).Verdict(); v.Text == "" || v.Action == "" {
			t.Errorf("got %+v", v)
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	for _, name := range []string{"plain", "Docker around ECS"} {
		lines := slices.Collect(bytes.Lines([]byte(leakingLog("api").Text(layouts()[name]))))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(bytes.Join(lines, nil))))
			for b.Loop() {
				var t Tally
				for _, line := range lines {
					t.Add(line)
				}
			}
		})
	}
}
