package config

import (
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
)

func parseStorage(args ...string) (Storage, error) {
	app := kingpin.New("epochwatch", "")
	flags := RegisterFlags(app)
	_, err := app.Parse(args)
	return flags.Storage, err
}

func TestWhereTheStoreIs(t *testing.T) {
	for _, c := range []struct {
		flag, systemd, xdg, home string
		want                     Storage
	}{
		{"/given", "/systemd", "/xdg", "/home", Storage{Path: "/given", Given: true, Lasting: true}},
		{"", "/systemd:/second", "/xdg", "/home", Storage{Path: "/systemd", Lasting: true}},
		{"", "", "/xdg", "/home", Storage{Path: "/xdg/epochwatch"}},
		{"", "", "relative", "/home", Storage{Path: "/home/.local/state/epochwatch"}},
		{"", "", "", "", Storage{}},
	} {
		t.Setenv("STATE_DIRECTORY", c.systemd)
		t.Setenv("XDG_STATE_HOME", c.xdg)
		t.Setenv("HOME", c.home)
		got, err := parseStorage("--storage.path="+c.flag, "--storage.retention=")
		if c.want.Retention, c.want.MaxSize = 7*24*3600e9, 512<<20; err != nil || got != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestBadStorageFlagsNameTheirFix(t *testing.T) {
	for flag, want := range map[string]string{
		"--storage.retention=7": "has no unit", "--storage.retention=0s": "such as 7d", "--storage.max-size=512": "1MiB or more", "--storage.max-size=big": "--storage.max-size",
	} {
		if _, err := parseStorage(flag); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", flag, err, want)
		}
	}
}
