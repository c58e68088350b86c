package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// waitLimit is generous because the machine may be loaded; a passing test never waits it out.
const waitLimit = 60 * time.Second

// must ends the test on an error.
func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try unwraps a value and an error: try(os.Open(name))(t) ends the test on the error.
func try[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

// eventually retries check until it returns nil, and ends the test with its last error after waitLimit.
func eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	eventuallyWithin(t, waitLimit, what, check)
}

func eventuallyWithin(t testing.TB, limit time.Duration, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", limit, what, err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// uniqueName returns a topic or group name that no other test on a shared cluster uses.
func uniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:6]) }

// tempFile writes a file that goes when the test ends, and returns its path.
func tempFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// freeAddr returns a loopback host:port on which nothing listens.
func freeAddr(t testing.TB) string {
	t.Helper()
	return try(lab.FreeAddr())(t)
}

// needsLab leaves the test out of a -short run, which must need nothing but Go.
func needsLab(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests on real Kafka, Prometheus and Alertmanager")
	}
}

// lastLines returns the end of a text, for failure messages.
func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
