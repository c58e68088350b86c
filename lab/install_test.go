package lab

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func useEmptyCache(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func TestMissingProgramsSayHowToInstallThem(t *testing.T) {
	useEmptyCache(t)
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	wantError(t, Install(t.Context(), nil, Kafka44), "java is not on the PATH", "apt install", "brew install")

	fakeJDK := func(version string) {
		for _, name := range []string{"java", "javac"} {
			check(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho 'openjdk version \""+version+"\"'\n"), 0o700))
		}
	}
	fakeJDK("11.0.2")
	wantError(t, Install(t.Context(), nil, Kafka44), "too old", "17 or later")
	fakeJDK("21.0.1")
	wantError(t, Install(t.Context(), nil, Kafka44), "mvn is not on the PATH", "apt install maven")
}

func TestAnInstalledProgramIsUsedIfItIsRecentEnough(t *testing.T) {
	useEmptyCache(t)
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	path := filepath.Join(bin, "prometheus-alertmanager")
	claim := func(version string) {
		check(t, os.WriteFile(path, []byte("#!/bin/sh\necho 'alertmanager, version "+version+" (branch: HEAD)'\n"), 0o700))
	}
	claim("0.28.1+ds")
	if got, err := Program(t.Context(), nil, "alertmanager"); got != path || err != nil {
		t.Errorf("got %q and %v, want %s", got, err, path)
	}
	claim("0.9.0")
	_, err := Program(t.Context(), nil, "alertmanager")
	wantError(t, err, "building alertmanager")
}

func TestFailedDownloadLeavesNothingInTheCache(t *testing.T) {
	useEmptyCache(t)
	fills := 0
	fill := func(result error) func(string) error {
		return func(dir string) error {
			fills++
			return errors.Join(os.WriteFile(filepath.Join(dir, "jar"), nil, 0o600), result)
		}
	}
	_, err := cached(nil, "entry", "downloading", fill(errors.New("cut short")))
	wantError(t, err, "downloading", "cut short")
	for range 2 {
		dir, err := cached(nil, "entry", "downloading", fill(nil))
		if err != nil || !exists(filepath.Join(dir, "jar")) {
			t.Fatalf("no jar in %q: %v", dir, err)
		}
	}
	if fills != 2 {
		t.Errorf("filled %d times, want once in vain and once for good", fills)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]Options{
		"unknown shape":      {Shape: "ring"},
		"no ZooKeeper mode":  {Shape: ZooKeeper, Version: Kafka44},
		"has one broker":     {Brokers: 2},
		"-1 brokers":         {Shape: ThreeBrokers, Brokers: -1},
		"unknown log layout": {LogLayout: "xml"},
	} {
		_, err := Start(t.Context(), options)
		wantError(t, err, want)
	}
	_, err := Resolve(t.Context(), nil, "org.apache.kafka:kafka_2.13:../4")
	wantError(t, err, "group:artifact:version")
}
