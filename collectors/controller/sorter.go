package controller

import (
	"fmt"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// sorter sets the controller's count of unclean elections against the elections that the metadata showed.
// The two are not read at one moment, so a rise waits for one more reading, and may be explained by the one before it too.
type sorter struct {
	saved.Sorter
	// lastLeader holds the partitions that lost their leader while we watched.
	lastLeader map[place]int32
}

type place struct {
	topic     string
	partition int
}

// watch notes a poll's elections.
func (s *sorter) watch(round *poll.Round) {
	if !round.Trusted {
		return
	}
	seen, lastLeader := &s.Seen[2], s.lastLeader
	s.lastLeader = map[place]int32{}
	for t := range round.Metadata.All() {
		before := round.Former.Same(t)
		for p := 0; before != nil && p < min(len(t.Partitions), len(before.Partitions)); p++ {
			is, was := &t.Partitions[p], &before.Partitions[p]
			if is.Epoch <= was.Epoch && is.Leader != snapshot.None {
				continue
			}
			last := was.Leader
			if leader, known := lastLeader[place{t.Name, p}]; known {
				last = leader
			}
			switch restored := was.Replicas == 0; {
			case is.Leader == snapshot.None:
				s.lastLeader[place{t.Name, p}] = last
			case !restored && is.Placement != was.Placement && was.Leader != snapshot.None:
				if is.Leader != was.Leader {
					seen.Moved++
				}
			case is.Replicas == 1:
				seen.Sole++
			case is.Leader != last && before.Lacks(int32(p), is.Leader) && (was.Leader == snapshot.None || t.Lacks(int32(p), was.Leader)):
				seen.Unsure++
			}
		}
	}
}

// sort judges the last reading's rise, and keeps this one's.
func (s *sorter) sort(round *poll.Round, rise float64, miscounts bool) {
	left := s.Waiting
	explain := func(count *float64) float64 {
		explained := min(left, *count)
		left, *count = left-explained, *count-explained
		return explained
	}
	var sole float64
	unsure := s.Seen[0].Unsure+s.Seen[1].Unsure+s.Seen[2].Unsure > 0
	for i := range s.Seen {
		if s.Miscounted {
			explain(&s.Seen[i].Moved)
		}
		// A broker that returns brings back its only replicas at the very moment at which it may be elected out of sync elsewhere.
		if !unsure {
			sole += explain(&s.Seen[i].Sole)
		}
	}
	add := func(total *float64, n float64, format string) {
		if *total += n; n > 0 {
			round.Event(snapshot.Event{Kind: snapshot.UncleanElection, Count: int64(n), Evidence: fmt.Sprintf(format, words.Count(int64(n), "unclean leader election"))})
		}
	}
	add(&s.Counts.Sole, sole, "The controller counted %s as partitions with one replica came back after a crash.")
	if s.Miscounted {
		add(&s.Counts.Doubtful, left, "The controller counted %s, on a release that counts some clean ones too.")
	} else {
		add(&s.Counts.OutOfSync, left, "The controller counted %s.")
	}
	s.Waiting, s.Miscounted, s.Seen = rise, miscounts, [3]saved.Elections{s.Seen[1], s.Seen[2]}
}
