// Package requestlogtest writes request logs for tests, in the form that Kafka 4.4 gives them.
package requestlogtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Client is one connection. Host is 10.0.0.7 unless it is set.
type Client struct {
	ID, Host string
	Port     int
	Follower bool
}

// Fetch is a request and its response.
type Fetch struct {
	Client
	At                 time.Duration
	Session, Epoch     int
	Granted, ErrorCode int
	Throttle           int
}

// Message is the line without its layout.
func (f Fetch) Message() string {
	id, _ := json.Marshal(f.ID)
	replica := ""
	if f.Follower {
		replica = `"replicaState":{"replicaId":2,"replicaEpoch":7},`
	}
	return fmt.Sprintf(`Completed request:{"isForwarded":false,"requestHeader":{"requestApiKey":1,"requestApiVersion":18,"correlationId":85,"clientId":%s,`+
		`"requestApiKeyName":"FETCH"},"request":{%s"maxWaitMs":500,"minBytes":1,"maxBytes":52428800,"isolationLevel":0,"sessionId":%d,"sessionEpoch":%d,`+
		`"topics":[],"forgottenTopicsData":[],"rackId":""},"response":{"throttleTimeMs":%d,"errorCode":%d,"sessionId":%d,"responses":[]},`+
		`"connection":"10.0.0.1:9092-%s:%d-0-%[9]d","totalTimeMs":1000.614,"requestQueueTimeMs":0.081,"localTimeMs":0.196,"remoteTimeMs":999.205,`+
		`"throttleTimeMs":0,"responseQueueTimeMs":0.051,"sendTimeMs":0.078,"securityProtocol":"PLAINTEXT","principal":"User:ANONYMOUS","listener":"PLAINTEXT",`+
		`"clientInformation":{"softwareName":"apache-kafka-java","softwareVersion":"4.4.0"}}`,
		id, replica, f.Session, f.Epoch, f.Throttle, f.ErrorCode, f.Granted, cmp.Or(f.Host, "10.0.0.7"), f.Port)
}

// Time puts the log across midnight.
func (f Fetch) Time() time.Time { return time.Date(2026, 12, 28, 23, 59, 30, 0, time.UTC).Add(f.At) }

// Plain is the line in Kafka's stock layout.
func (f Fetch) Plain() string {
	return "[" + f.Time().Format("2006-01-02 15:04:05,000") + "] DEBUG " + f.Message() + " (kafka.request.logger)"
}

// Log is a minute of fetches, unless Lasts says otherwise.
type Log struct {
	Lasts   time.Duration
	Fetches []Fetch
	serial  int
}

// Next returns a number for a port or a session that has not been used.
func (l *Log) Next() int {
	l.serial++
	return l.serial
}

// Every calls do at intervals throughout the log.
func (l *Log) Every(interval time.Duration, do func(i int, at time.Duration)) {
	for i := 0; time.Duration(i)*interval <= cmp.Or(l.Lasts, time.Minute); i++ {
		do(i, time.Duration(i)*interval)
	}
}

// Add appends a fetch.
func (l *Log) Add(f Fetch) { l.Fetches = append(l.Fetches, f) }

// Holder uses a session from before the log, once a second.
func (l *Log) Holder(c Client) {
	c.Port = l.Next()
	l.Every(time.Second, func(i int, at time.Duration) {
		l.Add(Fetch{Client: c, At: at, Session: c.Port, Epoch: 50 + i, Granted: c.Port})
	})
}

// Victim loses its session, and is then refused a new one every second.
func (l *Log) Victim(c Client) {
	c.Port = l.Next()
	l.Every(time.Second, func(i int, at time.Duration) {
		if i == 0 {
			l.Add(Fetch{Client: c, Session: c.Port, Epoch: 50, ErrorCode: 70})
		} else {
			l.Add(Fetch{Client: c, At: at})
		}
	})
}

// Visit is a new client that asks for a session. If it gets one, it uses it some times, and may close it.
func (l *Log) Visit(c Client, at time.Duration, granted bool, uses int, closes bool) {
	c.Port = l.Next()
	if !granted {
		l.Add(Fetch{Client: c, At: at})
		return
	}
	l.Add(Fetch{Client: c, At: at, Granted: c.Port})
	for i := 1; i <= uses; i++ {
		l.Add(Fetch{Client: c, At: at + time.Duration(i)*100*time.Millisecond, Session: c.Port, Epoch: i, Granted: c.Port})
	}
	if closes {
		l.Add(Fetch{Client: c, At: at + time.Second, Session: c.Port, Epoch: -1})
	}
}

// Crowd is 20 consumers with sessions, 30 without, and a follower.
func (l *Log) Crowd() {
	for i := range 50 {
		if c := (Client{ID: fmt.Sprint("consumer-shop-", i)}); i < 20 {
			l.Holder(c)
		} else {
			l.Victim(c)
		}
	}
	l.Holder(Client{ID: "broker-2-fetcher-0", Host: "10.0.0.2", Follower: true})
}

// Leak makes three clients a second, of which one in fifteen is granted a session.
func (l *Log) Leak(client func(i int) Client) {
	l.Every(time.Second/3, func(i int, at time.Duration) { l.Visit(client(i), at, i%15 == 0, 0, false) })
}

// Text lays the fetches out in the order of time.
func (l *Log) Text(layout func(Fetch) string) string {
	slices.SortStableFunc(l.Fetches, func(a, b Fetch) int { return cmp.Compare(a.At, b.At) })
	var text strings.Builder
	for _, f := range l.Fetches {
		text.WriteString(layout(f) + "\n")
	}
	return text.String()
}
