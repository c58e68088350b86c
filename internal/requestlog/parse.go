// Package requestlog reads the fetches in a broker's request log, and tells the clients that take sessions and waste them from their victims.
package requestlog

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Line is the kind of a log line.
type Line uint8

// The kinds of line.
const (
	OtherLine    Line = iota // not of the request logger
	OtherRequest             // not a fetch
	FetchLine
	CutLine
	NullRequest // "request":null
	lineKinds
)

// The fetch API's key, and the errors that concern sessions.
const (
	fetchKey                      = 1
	sessionNotFound, invalidEpoch = 70, 71
)

// fetch is one logged fetch. Its texts are parts of the line, and still escaped.
type fetch struct {
	clientID, connection, principal, listener, library, version []byte
	// depth is how many JSON strings a layout has wrapped the line in.
	depth int

	follower       bool
	session, epoch int64
	granted, code  int64
	throttled      bool
	maxWait, took  time.Duration
	// stamp is the time of day, if the line has one.
	stamp opt.Value[time.Duration]
}

// fields reads Kafka's JSON where it stands in the line. Decoding it, let alone each wrapping, would take ten times as long.
// No client's text can pass for a key, as the quotes in it are escaped once more.
type fields struct {
	rest  []byte
	quote string
	cut   bool
}

// seek moves past a key, if it comes before the given one. An empty limit is the end of the line.
func (f *fields) seek(key, limit string) bool {
	within := f.rest
	if limit != "" {
		if end := f.index(within, limit); end >= 0 {
			within = within[:end]
		}
	}
	at := f.index(within, key)
	if at >= 0 {
		f.rest = f.rest[at+len(key)+2*len(f.quote)+1:]
	}
	return at >= 0
}

func (f *fields) index(text []byte, key string) int {
	var room [64]byte
	return bytes.Index(text, append(append(append(append(room[:0], f.quote...), key...), f.quote...), ':'))
}

func (f *fields) need(key string) bool {
	f.cut = f.cut || !f.seek(key, "")
	return !f.cut
}

// number reads the whole part of the value at hand.
func (f *fields) number() int64 {
	end := bytes.IndexAny(f.rest, ".,}")
	n, err := strconv.ParseInt(string(f.rest[:max(end, 0)]), 10, 64)
	f.cut = f.cut || err != nil
	return n
}

func (f *fields) needNumber(key string) int64 {
	if !f.need(key) {
		return 0
	}
	return f.number()
}

// needText is empty for null.
func (f *fields) needText(key string) []byte {
	if !f.need(key) {
		return nil
	}
	text, quoted := bytes.CutPrefix(f.rest, []byte(f.quote))
	f.cut = !quoted && !bytes.HasPrefix(text, []byte("null"))
	for at := 0; quoted; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if f.cut = next < 0; f.cut {
			break
		}
		at += next
		// Each wrapping doubles the backslashes, and adds one before a quote.
		if slashes := at - len(bytes.TrimRight(text[:at], `\`)); slashes%(2*len(f.quote)) == len(f.quote)-1 {
			f.rest = text[at+1:]
			return text[:at+1-len(f.quote)]
		}
	}
	return nil
}

// parse reads a line in any layout.
const marker = "Completed request:"

// IsRequest reports whether a line may be the request logger's.
func IsRequest(line []byte) bool { return bytes.Contains(line, []byte(marker)) }

func parse(line []byte, into *fetch) Line {
	prefix, body, found := bytes.Cut(line, []byte(marker))
	if !found {
		return OtherLine
	}
	f, depth := fields{rest: body}, 0
	for f.quote = `"`; !bytes.HasPrefix(body, []byte("{"+f.quote)); depth++ {
		const mostWrappings = 3
		if f.quote = strings.Repeat(`\`, 2*len(f.quote)-1) + `"`; depth == mostWrappings {
			return CutLine
		}
	}
	if key := f.needNumber("requestApiKey"); key != fetchKey && !f.cut {
		return OtherRequest
	}
	*into = fetch{depth: depth, epoch: -1, clientID: f.needText("clientId")}
	if f.need("request") && bytes.HasPrefix(f.rest, []byte("null")) {
		return NullRequest
	}
	f.readFetch(into)
	if f.cut {
		return CutLine
	}
	if into.stamp = timeOfDay(prefix); !into.stamp.Known {
		into.stamp = timeOfDay(f.rest)
	}
	return FetchLine
}

func (f *fields) readFetch(into *fetch) {
	into.follower = f.seek("replicaId", "maxWaitMs") && f.number() >= 0
	into.maxWait = time.Duration(min(f.needNumber("maxWaitMs"), 1<<31)) * time.Millisecond
	hasSession := f.seek("sessionId", "topics") // from version 7
	if hasSession {
		into.session = f.number()
		into.epoch = f.needNumber("sessionEpoch")
	}
	if f.need("response") && hasSession {
		into.throttled = f.needNumber("throttleTimeMs") > 0
		into.code = f.needNumber("errorCode")
		into.granted = f.needNumber("sessionId")
	}
	into.connection = f.needText("connection")
	into.took = time.Duration(min(f.needNumber("totalTimeMs"), 1<<31)) * time.Millisecond
	into.principal, into.listener = f.needText("principal"), f.needText("listener")
	into.library, into.version = f.needText("softwareName"), f.needText("softwareVersion")
}

// text undoes the escapes in one of the fetch's texts, and cuts it to a length that is worth keeping.
func (f *fetch) text(escaped []byte) string {
	const longest = 200 // as words.Name shows
	text := string(escaped)
	for range f.depth + 1 {
		if strings.Contains(text, `\`) {
			_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // what does not decode stays as it is
		}
	}
	return strings.Clone(text[:min(len(text), longest)])
}

// unixStamp is the stamp of Log4j's JsonLayout, GELF and journald.
var unixStamp = regexp.MustCompile(`^(\d{10})\.?(\d{3})?`)

// timeOfDay returns the last stamp in a text, which is the innermost. Only differences matter, so it needs no date and no zone.
func timeOfDay(text []byte) (stamp opt.Value[time.Duration]) {
	digits := func(from, count int) (n int) {
		for i := from; i < from+count; i++ {
			if i < 0 || i >= len(text) || text[i] < '0' || text[i] > '9' {
				return -1
			}
			n = 10*n + int(text[i]-'0')
		}
		return n
	}
	for at := bytes.LastIndexByte(text, ':'); at >= 0; at = bytes.LastIndexByte(text[:at], ':') {
		if h, m, s := digits(at-5, 2), digits(at-2, 2), digits(at+1, 2); min(h, m, s) >= 0 && text[at-3] == ':' {
			return opt.Of(time.Duration(((h*60+m)*60+s)*1000+max(digits(at+4, 3), 0)) * time.Millisecond)
		}
	}
	for _, key := range []string{"epochSecond", "timeMillis", "timestamp", "__REALTIME_TIMESTAMP"} {
		if _, value, found := bytes.Cut(text, []byte(key)); found {
			if m := unixStamp.FindSubmatch(bytes.TrimLeft(value[:min(len(value), 32)], `\": `)); m != nil {
				seconds, _ := strconv.Atoi(string(m[1]))
				millis, _ := strconv.Atoi(string(m[2]))
				return opt.Of((time.Duration(seconds)*time.Second + time.Duration(millis)*time.Millisecond) % day)
			}
		}
	}
	return stamp
}

// cutAddress splits a connection id, such as 10.0.0.1:9092-10.0.0.7:51234-0-17, after its first address.
func cutAddress(connection []byte) (address, rest []byte) {
	for at, b := range connection {
		if b == '-' && bytes.HasSuffix(bytes.TrimRight(connection[:at], "0123456789"), []byte(":")) {
			return connection[:at], connection[at+1:]
		}
	}
	return connection, nil
}

func hostOf(address string) string {
	return strings.Trim(address[:max(strings.LastIndexByte(address, ':'), 0)], "[]")
}

// SplitAddress reads a broker's address as the log spells it, which for IPv6 may be without brackets.
func SplitAddress(address string) (netip.Addr, uint16) {
	host, _ := netip.ParseAddr(hostOf(address))
	port, _ := strconv.ParseUint(address[strings.LastIndexByte(address, ':')+1:], 10, 16)
	return host.Unmap(), uint16(port)
}
