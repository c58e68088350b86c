package jmx

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"
)

const greeting = "\x4E\x00\x00\x00\x00\x00\x00"

// says sends start, then repeats filler until the client hangs up or 64 MiB are out.
func says(start, filler string) func(net.Conn) {
	return func(c net.Conn) {
		_, err := io.WriteString(c, start)
		if filler != "" {
			chunk := []byte(strings.Repeat(filler, 1+(64<<10)/len(filler)))
			for i := 0; i < 1024 && err == nil; i++ {
				_, err = c.Write(chunk)
			}
		}
		_, _ = io.Copy(io.Discard, c)
	}
}

func kafkaListener(c net.Conn) {
	var head [12]byte
	if _, err := io.ReadFull(c, head[:]); err == nil && head[0] == 0 {
		_, _ = c.Write(append([]byte{0, 0, 0, 4}, head[8:]...))
		_, _ = io.Copy(io.Discard, c)
	}
}

func TestGarbageFromThePort(t *testing.T) {
	web := httptest.NewServer(nil)
	defer web.Close()
	port := func(handle func(net.Conn)) int { return listen(t, nil, handle) }
	reply := greeting + string(returning(returnValue))
	array := func(class string) string { return string(call{tcArray}.class(class, 0, scSerializable)) }
	descriptor := string(call{}.class("C", 0, scSerializable))
	subclass := descriptor[:len(descriptor)-1]

	for name, tc := range map[string]struct {
		port int
		want string
	}{
		"closed":    {closedPort(t), "connection refused"},
		"HTTP":      {web.Listener.Addr().(*net.TCPAddr).Port, "speaks HTTP"},
		"Kafka":     {port(kafkaListener), "speaks the Kafka protocol"},
		"TLS alert": {port(says("\x15\x03\x03\x00\x02\x02\x50", "")), "speaks TLS"},
		"SSH":       {port(says("SSH-2.0-OpenSSH\r\n", "")), "something other than JMX"},
		"hangs up":  {port(func(net.Conn) {}), "hangs up"},
		"random":    {port(func(c net.Conn) { says(reply+"\x01"+rand.Text(), "")(c) }), "unknown type code"},
		"cut off": {port(func(c net.Conn) {
			_, _ = io.WriteString(c, reply+"\x74\x00\x09abc")
			_, _ = io.ReadFull(c, make([]byte, len(hello)+1))
		}), "closed before a whole answer"},
		"negative string length": {port(says(reply+"\x7C\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", "")), "too long"},
		"huge block":             {port(says(reply+"\x7A\x7F\xFF\xFF\xFF", "x")), "too long"},
		"negative array count":   {port(says(reply+array("[LC;")+"\xFF\xFF\xFF\xFF", "")), "broken array"},
		"huge array of longs":    {port(says(reply+array("[J")+"\x7F\xFF\xFF\xFF", "x")), "larger than the limit"},
		"endless nulls":          {port(says(reply+array("[LC;")+"\x7F\xFF\xFF\xFF", "\x70")), "too many values"},
		"endless strings":        {port(says(reply+array("[LC;")+"\x7F\xFF\xFF\xFF", "\x74\x10\x00"+strings.Repeat("x", 4096))), "larger than the limit"},
		"endless nesting":        {port(says(reply, array("[LC;")+"\x00\x00\x00\x01")), "nested too deeply"},
		"long lineage":           {port(says(reply+"\x73"+strings.Repeat(subclass, 40)+"\x70", "")), "too many superclasses"},
		"class extends itself":   {port(says(reply+"\x73"+subclass+"\x71\x00\x7E\x00\x00", "")), "a class was expected"},
		"dangling reference":     {port(says(reply+"\x71\x00\x00\x00\x01", "")), "reference to nothing"},
		"aborted reply":          {port(says(reply+"\x7B", "")), "could not serialize"},
		"not a stub":             {port(says(reply+"\x70", "")), "a stub was expected"},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(Config{Host: "127.0.0.1", Port: tc.port})
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			first := read(c)
			runtime.ReadMemStats(&after)
			wantError(t, first, tc.want)
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 48<<20 {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
			if second := read(c); second == nil || second.Error() != first.Error() {
				t.Errorf("the text changed from %q to %q, so it would be logged again", first, second)
			}
		})
	}
}

func TestSilenceEndsWithTheContext(t *testing.T) {
	for _, start := range []string{"", greeting, greeting + string(returning(returnValue))} {
		c := New(Config{Host: "127.0.0.1", Port: listen(t, nil, says(start, ""))})
		if err := readWithin(c, 50*time.Millisecond); !errors.Is(err, errSilent) {
			t.Errorf("after %q: %v", start, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(20*time.Millisecond, cancel)
		if _, err := c.Query(ctx, "a:*"); !errors.Is(err, context.Canceled) {
			t.Errorf("after %q and a cancellation: %v", start, err)
		}
	}
}
