package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadCommandLinesNameTheFix(t *testing.T) {
	socket := "--socket=" + filepath.Join(t.TempDir(), "none")
	for line, want := range map[string]string{
		"fault nonsense":                        "lab faults",
		"fault stall --duration=0s":             "--duration must be",
		"fault session-not-found --rate=NaN":    "--rate must be",
		"fault session-not-found --count=-1":    "--count must be",
		"fault session-not-found":               "lab up",
		"node explode 1":                        "freeze",
		"demo --epochwatch=/no/such/epochwatch": "make build",
	} {
		err := run(t.Context(), append(strings.Fields(line), socket), &strings.Builder{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("lab %s: got %v, want an error with %q", line, err, want)
		}
	}
}

func TestEveryFaultIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/lab.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range faults() {
		if !strings.Contains(string(page), "`"+f.name+"`") {
			t.Errorf("docs/lab.md lacks the fault %s", f.name)
		}
	}
}

func TestTheTourNamesRealFaults(t *testing.T) {
	for _, s := range stops() {
		if _, err := findFault(s.fault); err != nil {
			t.Error(err)
		}
	}
}
