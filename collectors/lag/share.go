package lag

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// useSharePositions replaces a share group's start offsets with how far it has really got, and returns them.
// A broker stores the start offset only now and then, so it stands still under a healthy group; the lag is current.
func useSharePositions(gt *snapshot.GroupTopic, previous []snapshot.Commit, hasMembers bool) (startOffsets []int64) {
	startOffsets = make([]int64, len(gt.Commits))
	for p := range gt.Commits {
		commit, end := &gt.Commits[p], gt.Topic.Partitions[p].End
		if startOffsets[p] = commit.Offset; !commit.Lag.Known {
			continue
		}
		commit.Offset = max(commit.Offset, end-commit.Lag.V)
		if p >= len(previous) || previous[p].Offset == snapshot.None {
			continue
		}
		// The lag is read a moment before the log end, and what arrives in between must not look like movement.
		// Only an empty share group can be reset.
		before := previous[p]
		jitter := (max(0, end-before.Offset-before.Lag.V) + 9) / 10
		if moved := commit.Offset - before.Offset; end == snapshot.None || moved <= jitter && (hasMembers || -moved <= jitter) {
			commit.Offset = before.Offset
		}
	}
	return startOffsets
}

// restoreStartOffsets works on a copy, since the positions stay in the group's history.
func restoreStartOffsets(gt *snapshot.GroupTopic, startOffsets []int64) {
	gt.Commits, gt.OffsetSum.V = slices.Clone(gt.Commits), 0
	for p, offset := range startOffsets {
		gt.Commits[p].Offset = offset
		gt.OffsetSum.V += offset
	}
}
