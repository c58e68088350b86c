package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
)

// Storage holds the settings of the store.
type Storage struct {
	// Off is --storage.path=none.
	Off bool
	// Path is the store's folder. It is empty if none was given, and there is no home folder.
	Path string
	// Given is true for a path from the flag. Lasting is true, too, for one from systemd: somebody means it to outlive the process.
	Given, Lasting bool
	Retention      time.Duration
	MaxSize        int64
}

func (s *Storage) register(app *kingpin.Application) {
	const defaultRetention, defaultSize = "7d", "512MiB"
	app.Flag("storage.path", "Folder for incidents and alert state, or none. Default: $STATE_DIRECTORY, else $XDG_STATE_HOME/epochwatch.").PlaceHolder("DIR").StringVar(&s.Path)
	retention := app.Flag("storage.retention", "How long an incident is kept after its end, and an event.").Default(defaultRetention).String()
	size := app.Flag("storage.max-size", "Largest size of the store's file.").Default(defaultSize).String()
	app.Action(func(*kingpin.ParseContext) error {
		s.locate()
		return errors.Join(s.setRetention(cmp.Or(*retention, defaultRetention)), s.setMaxSize(cmp.Or(*size, defaultSize)))
	})
}

func (s *Storage) locate() {
	s.Off, s.Given = s.Path == "none", s.Path != ""
	fromSystemd, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":") // one for each name in StateDirectory=
	s.Path = cmp.Or(s.Path, fromSystemd)
	switch state, home := os.Getenv("XDG_STATE_HOME"), os.Getenv("HOME"); {
	case s.Path != "":
		s.Lasting = true
	case filepath.IsAbs(state):
		s.Path = filepath.Join(state, "epochwatch")
	case home != "":
		s.Path = filepath.Join(home, ".local", "state", "epochwatch")
	}
}

func (s *Storage) setRetention(text string) error {
	d, err := parseDuration(text)
	if s.Retention = time.Duration(d); err != nil {
		return fmt.Errorf("--storage.retention: %w", err)
	} else if s.Retention <= 0 {
		return errors.New("--storage.retention keeps nothing: give a time such as 7d, or use --storage.path=none")
	}
	return nil
}

func (s *Storage) setMaxSize(text string) error {
	size, err := parseSize(text)
	if s.MaxSize = int64(size); err != nil {
		return fmt.Errorf("--storage.max-size: %w", err)
	} else if s.MaxSize < 1<<20 {
		return fmt.Errorf("--storage.max-size: %s is too small: use 1MiB or more", text)
	}
	return nil
}
