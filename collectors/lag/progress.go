package lag

import (
	"cmp"
	"slices"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// idleAllowance is the lag that is not called a stall on a log that has stopped growing.
// Each transactional producer leaves a marker there, and an aborted transaction its records too.
const idleAllowance = 10

// topicHistory is a group's past on one topic. Times are Unix milliseconds.
type topicHistory struct {
	name    string
	id      snapshot.TopicID
	commits []snapshot.Commit
	movedAt int64
}

// assessment measures one group on one topic.
type assessment struct {
	group      *snapshot.Group
	progress   *snapshot.GroupTopic
	log        *topicLog
	history    *topicHistory
	now, after int64
	assigned   map[int32]bool // built on first use
}

// measure fills in each commit and the totals.
func (a *assessment) measure() {
	gt := a.progress
	gt.Lag, gt.OffsetSum, gt.UnreadDeleted = opt.Of[int64](0), opt.Of[int64](0), opt.Of[int64](0)
	gt.MaxLagSeconds, gt.Stalled = opt.Of(0.0), opt.Of(0)
	for p := range gt.Commits {
		commit, before := &gt.Commits[p], a.before(p)
		if before == nil || before.Hidden || commit.Hidden {
			continue
		}
		commit.Watched = before.Watched
		if before.Offset != commit.Offset {
			a.history.movedAt, commit.Watched = a.now, true
		}
	}
	for p := range gt.Commits {
		a.measurePartition(p)
	}
	if gt.Stalled.V > 0 {
		gt.Stalled.Known = true // one unreadable partition must not hide another's stall
	}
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
		return
	}

	unread, behind := firstUnread(commit, partition)
	if !commit.Lag.Known {
		commit.Lag = opt.Of(partition.End - commit.Offset)
	}
	gt.Lag.V += commit.Lag.V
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
	a.judgeCommit(p, unread)
	a.count(commit, a.log.partitions[p].lastStable != snapshot.None)
}

// count adds a commit that is behind the log end to the topic's totals.
func (a *assessment) count(commit *snapshot.Commit, lastStableRead bool) {
	gt, still := a.progress, a.now-commit.StuckSince
	commit.Watched = commit.Watched || still >= a.after
	switch {
	case commit.Progress == snapshot.Frozen:
		gt.Stalled.V++
	case !commit.Watched:
		commit.Standstill, gt.Stalled.Known = snapshot.Unproven, false
	case still < a.after:
	case commit.Progress == snapshot.Abandoned:
		commit.Standstill = snapshot.Unassigned
	case commit.Progress == snapshot.HeldByTransaction:
		commit.Standstill = snapshot.OpenTransaction
	case !lastStableRead:
		gt.Stalled.Known = false
	}
	switch seconds := float64(still) / 1000; {
	case commit.Standstill > gt.Standstill:
		gt.Standstill, gt.StandingSeconds = commit.Standstill, seconds
	case commit.Standstill == gt.Standstill:
		gt.StandingSeconds = max(gt.StandingSeconds, seconds)
	}
}

// judgeCommit decides the progress of a commit that is behind the log end.
func (a *assessment) judgeCommit(p int, unread int64) {
	commit, before, log := &a.progress.Commits[p], a.before(p), &a.log.partitions[p]
	switch {
	case before == nil || before.Offset != commit.Offset:
		commit.StuckSince = a.now
		return
	case log.lastStable == snapshot.None:
		commit.StuckSince, commit.Progress = cmp.Or(before.StuckSince, a.now), before.Progress
		return
	}
	held := log.lastStable <= unread
	commit.StuckSince = before.StuckSince
	// The wait for a transaction, or for a reader, is not the reader's doing.
	if commit.StuckSince == 0 || before.Progress == snapshot.HeldByTransaction && !held || before.Progress == snapshot.Abandoned && a.shouldBeRead(p, before) {
		commit.StuckSince = a.now
	}
	switch {
	case held:
		commit.Progress = snapshot.HeldByTransaction
	case a.now-commit.StuckSince < a.after:
		commit.Progress = snapshot.Waiting
	case !a.shouldBeRead(p, before):
		commit.Progress = snapshot.Abandoned
	case log.lastStable-commit.Offset > idleAllowance || log.grewSince(a.now-a.after):
		commit.Progress = snapshot.Frozen
	default:
		commit.Progress = snapshot.Waiting
	}
}

func (a *assessment) shouldBeRead(p int, before *snapshot.Commit) bool {
	switch {
	case len(a.group.Members) == 0:
		// Consumers that assign partitions themselves are no members. Their other commits show that they run.
		return a.now-a.history.movedAt < a.after/2
	case a.isAssigned(p):
		return true
	}
	// Assignments are not shown, or not yet given, during a rebalance.
	return a.group.State != "Stable" && before.Progress != snapshot.Abandoned
}

func (a *assessment) isAssigned(partition int) bool {
	if a.assigned == nil {
		a.assigned = map[int32]bool{}
		for i := range a.group.Members {
			for _, assignment := range a.group.Members[i].Assigned {
				if assignment.Topic == a.progress.Topic.Name {
					for _, p := range assignment.Partitions {
						a.assigned[p] = true
					}
				}
			}
		}
	}
	return a.assigned[int32(partition)]
}

// hideUnassigned drops the topics that no member is assigned, unless the members are assigned nothing at all.
func hideUnassigned(g *snapshot.Group) {
	if !slices.ContainsFunc(g.Members, func(m snapshot.Member) bool { return len(m.Assigned) > 0 }) {
		return
	}
	g.Topics = slices.DeleteFunc(g.Topics, func(gt snapshot.GroupTopic) bool {
		return !slices.ContainsFunc(g.Members, func(m snapshot.Member) bool {
			return slices.ContainsFunc(m.Assigned, func(a snapshot.Assignment) bool { return a.Topic == gt.Topic.Name })
		})
	})
}
