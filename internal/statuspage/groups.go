package statuspage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

type groupRow struct {
	*snapshot.Group
	// Flag is the tone of the worst finding that names the group.
	Flag       tone
	Progress   badge
	Lag        opt.Value[int64]
	LagSeconds opt.Value[float64]
}

// rankGroups lists the groups that match the search, worst first.
func rankGroups(snap *snapshot.Cluster, findings []api.Finding, search string) []groupRow {
	flags := map[string]tone{}
	for _, f := range findings {
		for _, id := range f.Affected.Groups {
			flags[id] = max(flags[id], findingTone(f))
		}
	}
	search = strings.ToLower(search)
	rows := make([]groupRow, 0, len(snap.Groups))
	for i := range snap.Groups {
		if g := &snap.Groups[i]; matches(g, search) {
			row := newGroupRow(g)
			row.Flag = flags[g.ID]
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b groupRow) int {
		if order := cmp.Or(
			// A group's own trouble comes first, because a finding about a broker names all its readers.
			cmp.Compare(max(b.Progress.Tone, unknown), max(a.Progress.Tone, unknown)),
			cmp.Compare(b.urgency(), a.urgency()),
			cmp.Compare(b.LagSeconds.V, a.LagSeconds.V),
			cmp.Compare(b.Lag.V, a.Lag.V),
		); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	return rows
}

func (r groupRow) urgency() tone { return max(r.Flag, groupProgress(r.Status).Tone) }

// Flagged reports whether a finding asks for attention that the group's progress does not.
func (r groupRow) Flagged() bool { return r.Flag >= warning && r.Flag > r.Progress.Tone }

// Departed counts the members that left, for any reason.
func (r groupRow) Departed() int64 {
	d := r.Departures
	return d.SessionTimeout + d.PollTimeout + d.RebalanceTimeout + d.Left + d.Unknown
}

// matches looks for whatever a log line or an alert may have given the reader: a group, topic, client id or host.
func matches(g *snapshot.Group, search string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), search) }
	return search == "" || has(g.ID) || has(words.Inert(g.ID)) ||
		slices.ContainsFunc(g.Topics, func(t snapshot.GroupTopic) bool { return has(t.Topic.Name) }) ||
		slices.ContainsFunc(g.Members, func(m snapshot.Member) bool { return has(m.ClientID) || has(m.Host) })
}

// newGroupRow leaves a total unknown unless every topic has its share.
func newGroupRow(g *snapshot.Group) groupRow {
	row := groupRow{Group: g, Progress: groupProgress(g.Status)}
	if g.Topics != nil && !g.Committed() && (g.Status == snapshot.OK || g.Status == "") {
		row.Progress = badge{info, "no commits"} // nothing is wrong, but nothing shows progress either
	}
	row.Lag, row.LagSeconds.Known = g.Lag(), g.Committed()
	for i := range g.Topics {
		t := &g.Topics[i]
		row.LagSeconds.V = max(row.LagSeconds.V, t.MaxLagSeconds.V)
		row.LagSeconds.Known = row.LagSeconds.Known && (t.MaxLagSeconds.Known || t.NoCommit)
	}
	return row
}

func groupProgress(status snapshot.Status) badge {
	switch status {
	case snapshot.OK:
		return badge{good, prose(status)}
	case snapshot.Stalled:
		return badge{critical, prose(status)}
	case snapshot.FallingBehind, snapshot.Rewound:
		return badge{warning, prose(status)}
	case snapshot.Stopped:
		return badge{info, prose(status)}
	}
	return badge{unknown, "unknown"}
}
