package lag

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// consoleID matches the ids that Kafka's own tools make up for one run.
var consoleID = regexp.MustCompile(`^(console|perf)-consumer-\d+$`)

// groupHistory is one group's past. Times are Unix milliseconds.
type groupHistory struct {
	topics  []*topicHistory // by name
	rewinds map[place]rewind
	trend   trend
	rhythm  rhythm
	clock   snapshot.StatusClock
	// measured is the number of the poll that last read the commits, and measuredAt its time.
	measured   int
	measuredAt int64
	// savedAt is measuredAt when the store last took every group.
	savedAt int64
	// away is the time without polls before a restart, until the next measure.
	away int64

	// team is the group's among teams, which a reload replaces.
	team  config.Team
	teams []config.Team

	console, hadMembers bool
	// smallSteps is true once a commit has moved by less than MirrorMaker moves one.
	smallSteps bool
	// usualWait is how long commits have lately stood behind records, and then moved.
	usualWait int64
}

// newGroupHistory takes fromStart for a group that was there when we first looked.
func newGroupHistory(id string, now int64, fromStart bool) *groupHistory {
	return &groupHistory{console: consoleID.MatchString(id), measuredAt: now, rhythm: rhythm{run: run{now, now, fromStart}}}
}

func (h *groupHistory) topic(t *snapshot.Topic) *topicHistory {
	at, found := slices.BinarySearchFunc(h.topics, t.Name, func(th *topicHistory, name string) int { return strings.Compare(th.name, name) })
	if !found || h.topics[at].id != t.ID {
		return nil
	}
	return h.topics[at]
}

func (h *groupHistory) findTeam(id string, cfg *config.Cluster) {
	if len(h.teams) != len(cfg.Teams) || len(h.teams) > 0 && &h.teams[0] != &cfg.Teams[0] {
		h.team, h.teams = cfg.TeamOf(id), cfg.Teams
	}
}

// expectation is what has been learnt of the group, unless its team knows better.
func (h *groupHistory) expectation(stallAfter time.Duration) snapshot.Rhythm {
	r := snapshot.Rhythm{Kind: h.rhythm.kind(), Gap: time.Duration(h.rhythm.gap) * time.Millisecond, Window: h.team.StallAfter.Or(stallAfter), Declared: h.team.Expect != ""}
	if h.team.Expect == config.Running {
		r.Kind, r.Gap = snapshot.Steady, 0
	} else if r.Kind == snapshot.Slow {
		r.Window = max(r.Window, 2*r.Gap)
	}
	if h.team.Expect == config.Batch {
		r.Kind = snapshot.Batch
	}
	return r
}

// groupCheck judges one group at one poll.
type groupCheck struct {
	*groupHistory
	group *snapshot.Group
	// window is the group's stall window, and usualWindow the cluster's.
	now, window, usualWindow int64
	committed                bool

	// What its topics have shown. stood means that a commit has stood behind records for the whole window.
	moved, waiting, stood bool
	longestWait           int64
}

func (t *Tracker) judgeGroup(round *poll.Round, g *snapshot.Group, now int64) {
	h := t.groups[g.ID]
	h.findTeam(g.ID, &round.Config)
	h.hadMembers = h.hadMembers || g.HasMembers()
	g.Team, g.Rhythm = h.team.Name, h.expectation(time.Duration(round.Config.StallAfter))
	check := groupCheck{
		groupHistory: h, group: g, committed: g.Committed(),
		now: now, window: g.Rhythm.Window.Milliseconds(), usualWindow: time.Duration(round.Config.StallAfter).Milliseconds(),
	}
	for i := range g.Topics {
		gt := &g.Topics[i]
		a := assessment{groupCheck: &check, progress: gt, log: t.logs[gt.Topic.Index], history: h.topics[i]}
		a.measure()
		a.followRewinds(round)
		a.followFlow()
		if gt.MaxLagSeconds.V >= g.Rhythm.Window.Seconds()/2 {
			a.log.backloggedAt = now
		}
		a.history.commits = a.remembered()
		if g.Type == snapshot.Share {
			restoreStartOffsets(gt, t.startOffsets[gt])
		}
	}
	check.learn()
	g.Rhythm = h.expectation(time.Duration(round.Config.StallAfter))
	for i := range g.Topics {
		g.Topics[i].Excuse = check.excuse(&g.Topics[i], h.topics[i])
	}
	g.Status = check.status()
	g.Clock = h.timeStatus(g.Status, round.Start.UnixMilli())
	h.measured, h.measuredAt = t.measured, now
	h.hideTopics(g, round.Config.ShowAllOffsets)
}

func (c *groupCheck) learn() {
	if c.away > 0 {
		c.rhythm.resume(c.away, c.usualWindow, c.moved)
		c.away = 0
	}
	c.rhythm.observe(beat{
		now: c.now, lastPoll: c.measuredAt, window: min(c.window, c.usualWindow), moved: c.moved, waiting: c.waiting,
		members: c.group.HasMembers(), subscribes: c.hadMembers || c.group.Type != snapshot.Classic || c.group.ProtocolType != "",
	})
	if c.moved {
		c.usualWait = max(c.longestWait, c.usualWait*49/50)
	}
}

// unusualWait is how long a commit must stand for that to mean something, although it is no stall yet.
func (h *groupHistory) unusualWait(window int64) int64 {
	const twoAutoCommits = 10_000
	return min(window, max(twoAutoCommits, 2*h.usualWait+1))
}

// isConsole is true for a group that nobody will come back to.
func (c *groupCheck) isConsole() bool { return c.console && c.team.Expect == "" }

// isJob is true for a group that may go away, even from a stall.
func (c *groupCheck) isJob() bool { return c.group.Rhythm.Kind == snapshot.Batch || c.isConsole() }

// commitsRarely is true where the team has lengthened the window, and the group's commits bear that out.
func (c *groupCheck) commitsRarely() bool {
	return c.window > c.usualWindow && c.team.Expect == "" && (c.rhythm.silence() > 0 || c.rhythm.inBursts(c.usualWindow))
}

// shouldRun reports whether somebody should be reading even while the group has no members.
func (c *groupCheck) shouldRun() bool {
	kind := c.group.Rhythm.Kind
	return !c.isJob() && (kind == snapshot.Steady || kind == snapshot.Slow || kind == snapshot.Unsettled && !c.hadMembers && c.commitsRarely())
}

func (c *groupCheck) excuse(gt *snapshot.GroupTopic, th *topicHistory) snapshot.Excuse {
	r, age := c.group.Rhythm, time.Duration(gt.MaxLagSeconds.V*float64(time.Second))
	overdue := r.Window
	if r.Kind == snapshot.Batch {
		overdue = r.Overdue()
	}
	switch {
	case th.left, c.isConsole() && !c.group.HasMembers():
		return snapshot.Retired
	case r.Kind == snapshot.Batch && r.Gap == 0:
		return snapshot.InRhythm
	case r.Gap == 0 && !c.commitsRarely():
	// A job commits what it read a gap ago.
	case c.rhythm.silence() <= overdue.Milliseconds() && age <= overdue+r.Gap:
		return snapshot.InRhythm
	}
	return snapshot.NoExcuse
}
