package trace

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/epochwatch/epochwatch/internal/requestlog/requestlogtest"
)

func leak(id string) string {
	var l requestlogtest.Log
	l.Crowd()
	l.Leak(func(int) requestlogtest.Client { return requestlogtest.Client{ID: id} })
	return l.Text(requestlogtest.Fetch.Plain)
}

func trace(t *testing.T, o Options) (text string, decided bool) {
	t.Helper()
	var out strings.Builder
	o.Stdout = &out
	decided, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), decided
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kafka-request.log")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCulpritsStandApartFromVictims(t *testing.T) {
	text, decided := trace(t, Options{Stdin: strings.NewReader(leak("api\x1b[2J"))})
	for _, phrase := range []string{
		`CULPRIT "api\x1b[2J" on 10.0.0.7 (User:ANONYMOUS, apache-kafka-java 4.4.0)`, "181 asked for, 13 granted, 168 refused, 0 reused, 0 closed, 0 evicted, 11 abandoned",
		"VICTIM consumer-shop-* on", "FOLLOWER broker-2-fetcher-0",
	} {
		if !decided || !strings.Contains(text, phrase) || strings.Contains(text, "\x1b") {
			t.Errorf("%q is not in\n%s", phrase, text)
		}
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	clean := leak("api")
	want, _ := trace(t, Options{JSON: true, Stdin: strings.NewReader(clean)})
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	half := strings.LastIndex(clean[:len(clean)/2], "\n") + 1
	for name, files := range map[string][]string{
		"CRLF": {save(t, crlf)}, "BOM": {save(t, "\ufeff"+clean)}, "UTF-16": {save(t, wide)},
		"no final newline": {save(t, strings.TrimSpace(clean))}, "rotated": {save(t, clean[:half]), save(t, clean[half:])},
	} {
		if got, _ := trace(t, Options{JSON: true, Files: files}); got != want {
			t.Errorf("%s gives\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestWhatCannotBeReadIsCounted(t *testing.T) {
	line := requestlogtest.Fetch{}.Plain()
	log := "noise\n" + line[:300] + "\n" + strings.Repeat("x", 2*longestLine+5) + "\n" + strings.Replace(line, `"request":{`, `"request":null,"x":{`, 1) + "\n" + leak("api")
	text, _ := trace(t, Options{JSON: true, Stdin: strings.NewReader(log)})
	var got document
	if err := json.Unmarshal([]byte(text), &got); err != nil || got.Skipped != (skipped{1, 2, 1}) || len(got.Culprits) != 1 || got.Culprits[0].ClientID != "api" {
		t.Errorf("got %s: %v", text, err)
	}
}

func TestALogThatCannotTellGivesTheCommands(t *testing.T) {
	line := requestlogtest.Fetch{}.Plain()
	for want, log := range map[string]string{
		"No line comes from": "", "holds no whole fetch": strings.Replace(line, `"requestApiKey":1,`, `"requestApiKey":12,`, 1), "too short": line,
	} {
		text, decided := trace(t, Options{Stdin: strings.NewReader(log)})
		if decided || !strings.Contains(text, want) || !strings.Contains(text, "kafka.request.logger=DEBUG") || !strings.Contains(text, "kafka.request.logger=WARN") {
			t.Errorf("%q and the commands are not in\n%s", want, text)
		}
	}
	for _, path := range []string{t.TempDir(), "absent.log"} {
		if _, err := Run(t.Context(), Options{Files: []string{path}, Stdout: io.Discard}); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gives %v", path, err)
		}
	}
}
