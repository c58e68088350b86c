package lag

import (
	"cmp"
	"slices"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// idleAllowance is the lag that is not called a stall on a log that has stopped growing.
	// Each transactional producer leaves a marker there, and an aborted transaction its records too.
	idleAllowance = 10
	// mirrorStep is the default distance between two offsets that MirrorMaker can translate.
	mirrorStep = 100
)

// topicHistory is a group's past on one topic. Times are Unix milliseconds.
type topicHistory struct {
	name    string
	id      snapshot.TopicID
	commits []snapshot.Commit
	movedAt int64
	// uncommitted holds the first sight of each partition that somebody should be reading, and that has no commit.
	uncommitted map[int]sighting
	// members and owners are those of the last poll at which the topic was assigned.
	members []snapshot.Member
	owners  []int32
	// left means that a live group no longer reads the topic, and byHand that its commits move although it is not assigned.
	left, byHand bool
	// wedged is true if the present standstill was a stall while the group had members.
	wedged bool
	flow   flow
}

// assessment measures one group on one topic.
type assessment struct {
	*groupCheck
	progress *snapshot.GroupTopic
	log      *topicLog
	history  *topicHistory
	// waits and stands are the group's waiting and stood, for this topic.
	waits, stands bool
}

// measure fills in each commit and the totals.
func (a *assessment) measure() {
	gt := a.progress
	gt.Lag, gt.OffsetSum, gt.UnreadDeleted = opt.Of[int64](0), opt.Of[int64](0), opt.Of[int64](0)
	gt.MaxLagSeconds, gt.Stalled = opt.Of(0.0), opt.Of(0)
	a.followReaders(a.findMoves())
	for p := range gt.Commits {
		a.measurePartition(p)
	}
	if gt.Stalled.V > 0 {
		gt.Stalled.Known = true // one unreadable partition must not hide another's stall
	}
	if a.stands || gt.Stalled.Known {
		a.history.wedged = a.stands && a.history.wedged || gt.Stalled.V > 0 && a.group.HasMembers()
	}
	if gt.NoCommit {
		gt.Lag.Known, gt.OffsetSum.Known, gt.UnreadDeleted.Known, gt.MaxLagSeconds.Known = false, false, false, false
	}
	if !a.history.left {
		a.waiting, a.stood = a.waiting || a.waits, a.stood || a.stands
	}
}

func (a *assessment) findMoves() (moved bool) {
	for p := range a.progress.Commits {
		commit, before := &a.progress.Commits[p], a.before(p)
		if before == nil || before.Hidden || commit.Hidden {
			continue
		}
		commit.Watched = before.Watched
		if before.Offset == commit.Offset {
			continue
		}
		if commit.Watched = commit.Offset != snapshot.None; !commit.Watched {
			continue // it has expired, or was deleted
		}
		moved, a.moved, a.history.movedAt = true, true, a.now
		a.smallSteps = a.smallSteps || before.Offset != snapshot.None && commit.Offset-before.Offset < mirrorStep
		if wait := a.measuredAt - before.StuckSince; before.StuckSince != 0 && wait < a.window {
			a.longestWait = max(a.longestWait, wait)
		}
	}
	return moved
}

// remembered returns the commits for the next poll to compare with. One that could not be read keeps its past, and so its clock.
func (a *assessment) remembered() []snapshot.Commit {
	commits := a.progress.Commits
	if !slices.ContainsFunc(commits, func(c snapshot.Commit) bool { return c.Hidden }) {
		return commits
	}
	commits = slices.Clone(commits)
	for p := range commits {
		if before := a.before(p); commits[p].Hidden && before != nil {
			commits[p] = *before
		}
	}
	return commits
}

func (a *assessment) before(p int) *snapshot.Commit {
	if p >= len(a.history.commits) {
		return nil
	}
	return &a.history.commits[p]
}

func (a *assessment) measurePartition(p int) {
	gt := a.progress
	commit, partition := &gt.Commits[p], &gt.Topic.Partitions[p]
	gt.OffsetSum.V += commit.Offset
	if commit.Hidden || commit.Offset != snapshot.None && partition.End == snapshot.None {
		gt.OffsetSum.Known = gt.OffsetSum.Known && !commit.Hidden
		gt.Lag.Known, gt.MaxLagSeconds.Known, gt.UnreadDeleted.Known, gt.Stalled.Known = false, false, false, false
		commit.Lag = opt.Value[int64]{}
		if before := a.before(p); before != nil && before.Offset == commit.Offset {
			commit.StuckSince, commit.Progress = before.StuckSince, before.Progress
		}
		return
	}
	if commit.Offset == snapshot.None {
		a.measureUncommitted(p)
		return
	}
	delete(a.history.uncommitted, p)

	unread, behind := firstUnread(commit, partition)
	if !commit.Lag.Known {
		commit.Lag = opt.Of(partition.End - commit.Offset)
	}
	gt.Lag.V += commit.Lag.V
	gt.BeyondEnd += max(0, -commit.Lag.V)
	if deleted := partition.Oldest - commit.Offset; deleted > 1 { // one alone may be a marker
		gt.UnreadDeleted.V += deleted
	}
	gt.UnreadDeleted.Known = gt.UnreadDeleted.Known && partition.Oldest != snapshot.None
	if !behind {
		commit.Watched = true
		return
	}
	age, known := a.log.partitions[p].age(unread, a.now)
	gt.MaxLagSeconds = opt.Value[float64]{V: max(gt.MaxLagSeconds.V, age), Known: gt.MaxLagSeconds.Known && known}
	a.judgeCommit(p, commit.Offset)
	a.count(p)
}

// count adds a commit that is behind the log end to the topic's totals.
func (a *assessment) count(p int) {
	gt, commit := a.progress, &a.progress.Commits[p]
	still := a.now - commit.StuckSince
	commit.Watched = commit.Watched || still >= a.window
	a.stands = a.stands || still >= a.window && commit.Progress != snapshot.HeldByTransaction
	switch {
	case commit.Progress == snapshot.Frozen:
		gt.Stalled.V++
	case !commit.Watched:
		commit.Standstill, gt.Stalled.Known = snapshot.Unproven, false
	case still < a.window:
	case commit.Progress == snapshot.Abandoned && !a.group.HasMembers() && a.group.Rhythm.Kind == snapshot.Unseen:
		commit.Standstill = snapshot.NeverSeen
	case commit.Progress == snapshot.Abandoned:
		commit.Standstill = snapshot.Unassigned
	case commit.Progress == snapshot.HeldByTransaction:
		commit.Standstill = snapshot.OpenTransaction
	case a.log.partitions[p].lastStable == snapshot.None:
		gt.Stalled.Known = false
	}
	switch seconds := float64(still) / 1000; {
	case commit.Standstill > gt.Standstill:
		gt.Standstill, gt.StandingSeconds = commit.Standstill, seconds
	case commit.Standstill == gt.Standstill:
		gt.StandingSeconds = max(gt.StandingSeconds, seconds)
	}
}

// judgeCommit decides the progress of a partition on which the group stands at position, behind the log end.
func (a *assessment) judgeCommit(p int, position int64) {
	commit, before, log := &a.progress.Commits[p], a.before(p), &a.log.partitions[p]
	switch {
	case before == nil || before.Offset != commit.Offset:
		commit.StuckSince = a.now
		return
	case log.lastStable == snapshot.None:
		commit.StuckSince, commit.Progress = cmp.Or(before.StuckSince, a.now), before.Progress
		a.waits = a.waits || commit.Progress != snapshot.HeldByTransaction
		return
	}
	// A reader that has passed the last stable offset does not wait for transactions. One just before it may have only markers left.
	readable, due := a.progress.Topic.Partitions[p].End, a.shouldBeRead(p, before)
	held := log.lastStable < readable && position <= log.lastStable && log.lastStable-position <= idleAllowance
	if position <= log.lastStable {
		readable = log.lastStable
	}
	commit.StuckSince = before.StuckSince
	// The wait for a transaction, or for a reader, is not the reader's doing.
	if commit.StuckSince == 0 || before.Progress == snapshot.HeldByTransaction && !held || before.Progress == snapshot.Abandoned && due {
		commit.StuckSince = a.now
	}
	if held {
		commit.Progress = snapshot.HeldByTransaction
		return
	}
	lag, still := readable-position, a.now-commit.StuckSince
	waits := lag > idleAllowance || log.grewSince(a.now-a.window)
	stuck := waits && due && (lag > 2*mirrorStep || !a.mayBeMirrored())
	a.waits = a.waits || waits
	switch {
	case still < a.window:
		commit.Progress = snapshot.Waiting
		a.group.Undecided = a.group.Undecided || stuck && !commit.Watched && a.window <= a.usualWindow
	case !due:
		commit.Progress = snapshot.Abandoned
	case stuck:
		commit.Progress = snapshot.Frozen
	default:
		commit.Progress = snapshot.Waiting
	}
	if owner := a.progress.Owner(p); owner != snapshot.None && stuck && still >= a.unusualWait(a.window) {
		a.group.Members[owner].Stuck = true
	}
}

// mayBeMirrored is true where commits may come from MirrorMaker, which leaves each up to a step behind.
func (a *assessment) mayBeMirrored() bool {
	return !a.hadMembers && (a.othersMove() || !a.smallSteps && a.team.Expect != config.Running)
}
