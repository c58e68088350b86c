package jmx

import (
	"bufio"
	"bytes"
	"os"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func parseReply(b []byte) (reply, *input, error) {
	in := &input{r: bufio.NewReader(bytes.NewReader(b)), budget: len(b)}
	r, err := readReply(in)
	return r, in, err
}

// recorded decodes a seed of FuzzReply. The jdk17 seeds are what OpenJDK 17.0.15's agent sent.
func recorded(t *testing.T, name string) reply {
	t.Helper()
	file, err := os.ReadFile("testdata/fuzz/FuzzReply/jdk17-" + name)
	if err != nil {
		t.Fatal(err)
	}
	_, literal, _ := strings.Cut(strings.TrimSpace(string(file)), "[]byte(")
	wire, err := strconv.Unquote(strings.TrimSuffix(literal, ")"))
	if err != nil {
		t.Fatal(err)
	}
	for n := range len(wire) {
		if _, _, err := parseReply([]byte(wire[:n])); err == nil {
			t.Fatalf("%s decodes from its first %d bytes", name, n)
		}
	}
	r, in, err := parseReply([]byte(wire))
	if err != nil || in.budget != 0 {
		t.Fatalf("%s: %v, with %d bytes left", name, err, in.budget)
	}
	return r
}

func TestRecordedReplies(t *testing.T) {
	for name, want := range map[string]Value{
		"double":     {Number: -1, IsNumber: true},
		"integer":    {Number: 13, IsNumber: true},
		"long":       {Number: 1798192968233, IsNumber: true},
		"string":     {Text: "17"},
		"composite":  {},
		"long-array": {},
	} {
		if got := valueOf(recorded(t, name).value); got != want {
			t.Errorf("%s is %+v, want %+v", name, got, want)
		}
	}
	if s, err := stubOf(recorded(t, "stub").value); err != nil || s.port != 39872 || s.factory != "" {
		t.Errorf("stub: %+v, %v", s, err)
	}
	names, err := namesOf(recorded(t, "names").value)
	ids := map[string]bool{}
	for _, name := range names {
		ids[name.Key("client-id")] = true
	}
	if err != nil || len(ids) != 2 || !ids["plain"] || !ids[`odd:"id"*,é😀`] {
		t.Errorf("names: %q, %v", names, err)
	}
	if !meansAbsent(recorded(t, "missing-attribute").thrown) || meansAbsent(recorded(t, "expired-session").thrown) {
		t.Error("only a missing attribute means absent")
	}
	wantError(t, explainLogin(recorded(t, "wrong-password").thrown, "monitor", "x"), "wrong username or password")
}

func FuzzReply(f *testing.F) {
	f.Add([]byte((&agent{advertised: 1, factory: tlsFactory}).stub(objectID{})))
	f.Add(append([]byte(returning(returnValue)), "\x73\x7D\x00\x00\x00\x01\x00\x01I\x70\x78\x70"...))
	f.Fuzz(func(t *testing.T, wire []byte) {
		r, _, err := parseReply(wire)
		if err != nil {
			return
		}
		if s, err := stubOf(r.value); err == nil && (s.port < 1 || s.port > 65535) {
			t.Errorf("port %d", s.port)
		}
		texts := []string{valueOf(r.value).Text}
		if r.thrown != nil {
			texts = append(texts, r.thrown.Error())
		}
		names, _ := namesOf(r.value)
		for _, name := range names {
			texts = append(texts, name.Key("client-id"))
		}
		for _, text := range texts {
			if !utf8.ValidString(text) {
				t.Errorf("%q cannot be a label", text)
			}
		}
	})
}
