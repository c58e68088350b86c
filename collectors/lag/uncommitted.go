package lag

import (
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// sighting is a log's end at one time. Whatever its auto.offset.reset, a consumer must read what comes after.
type sighting struct{ end, at int64 }

// measureUncommitted judges a partition without a commit by the records that have come since it was assigned.
func (a *assessment) measureUncommitted(p int) {
	gt, commit, partition := a.progress, &a.progress.Commits[p], &a.progress.Topic.Partitions[p]
	first, known := a.history.uncommitted[p]
	known = known && a.before(p) != nil
	if gt.Owner(p) == snapshot.None && (!known || !a.shouldBeRead(p, a.before(p))) {
		delete(a.history.uncommitted, p)
		return
	}
	if partition.End == snapshot.None {
		if gt.Stalled.Known = false; known {
			commit.StuckSince, commit.Progress = a.before(p).StuckSince, a.before(p).Progress
		}
		return
	}
	if !known || partition.End < first.end {
		if a.history.uncommitted == nil {
			a.history.uncommitted = map[int]sighting{}
		}
		first = sighting{partition.End, a.now}
		a.history.uncommitted[p] = first
	}
	holdsRecords := partition.End > max(partition.Oldest, 0)
	if holdsRecords {
		gt.Uncommitted++
	}
	switch {
	case !a.committed && a.team.Expect != config.Running:
		gt.Stalled.Known = false // it may keep its offsets elsewhere
	case first.grown(partition):
		a.judgeCommit(p, first.end)
		a.count(p)
	case holdsRecords && a.now-first.at < a.window:
		gt.Stalled.Known = false
	default:
		commit.Watched = true
	}
}

// grown allows for one transaction marker.
func (s sighting) grown(partition *snapshot.Partition) bool { return partition.End > s.end+1 }
