package collectors

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// pollsToLogNewCause is how long another cause must hold to be logged too. A restart passes through several.
const pollsToLogNewCause = 10

// noteLog logs each gap once, and once more when it closes.
type noteLog struct {
	logger *slog.Logger
	open   map[string]*loggedNote // by subject
}

type loggedNote struct {
	level       slog.Level
	logged      string
	latest      string
	latestPolls int
}

// update takes one poll's notes. Unless the poll was complete, a missing note may only mean that its collector did not run.
func (l *noteLog) update(ctx context.Context, notes []poll.Note, complete bool) {
	if l.open == nil {
		l.open = map[string]*loggedNote{}
	}
	current := map[string]bool{}
	for _, note := range notes {
		if !current[note.What] {
			current[note.What] = true
			l.see(ctx, note)
		}
	}
	for what, note := range l.open {
		if complete && !current[what] {
			delete(l.open, what)
			if note.level >= slog.LevelWarn {
				l.logger.InfoContext(ctx, "Recovered", "what", what)
			}
		}
	}
}

func (l *noteLog) see(ctx context.Context, note poll.Note) {
	known := l.open[note.What]
	if known != nil && note.Level <= known.level {
		if note.Why != known.latest {
			known.latest, known.latestPolls = note.Why, 0
		}
		if known.latestPolls++; note.Level < known.level || note.Why == known.logged || known.latestPolls < pollsToLogNewCause {
			return
		}
	}
	l.open[note.What] = &loggedNote{level: note.Level, logged: note.Why, latest: note.Why}
	attrs := []slog.Attr{slog.String("what", note.What), slog.String("why", note.Why)}
	if note.Fix != "" {
		attrs = append(attrs, slog.String("fix", note.Fix))
	}
	l.logger.LogAttrs(ctx, note.Level, "Cannot see", attrs...)
}

// gaps returns one gap for each subject, the gravest first, in an order that holds from poll to poll.
func gaps(notes []poll.Note) []snapshot.Gap {
	notes = slices.Clone(notes)
	slices.SortStableFunc(notes, func(a, b poll.Note) int {
		if a.Level != b.Level {
			return int(b.Level - a.Level)
		}
		return strings.Compare(a.What, b.What)
	})
	var unique []snapshot.Gap
	seen := map[string]bool{}
	for _, note := range notes {
		if !seen[note.What] {
			seen[note.What] = true
			unique = append(unique, note.Gap)
		}
	}
	return unique
}
