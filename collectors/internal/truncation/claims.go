package truncation

import (
	"context"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// A request names one epoch per partition; the rest of a partition's epochs wait for the next poll.
	questionRounds = 2
	// maxPending bounds the claims that pile up on a partition whose leader never answers.
	maxPending = 10_000
)

// gatherClaims notes the commits that a cut could have overtaken: today's, and those of the last poll,
// which a live consumer may since have replaced.
func (t *Tracker) gatherClaims(c *snapshot.Cluster, previous PreviousCommits) {
	for i := range c.Groups {
		g := &c.Groups[i]
		for j := range g.Topics {
			gt := &g.Topics[j]
			state := t.topics[gt.Topic.Index]
			before, current := previous(g.ID, gt.Topic)
			for p := range gt.Commits {
				var earlier *snapshot.Commit
				if p < len(before) {
					earlier = &before[p]
				}
				if earlier != nil && !current {
					// The group's coordinator was away, perhaps across an election.
					state.partitions[p].consider(g.ID, earlier, nil)
					earlier = nil
				}
				state.partitions[p].consider(g.ID, &gt.Commits[p], earlier)
			}
		}
	}
}

func (p *partitionState) consider(group string, commit, earlier *snapshot.Commit) {
	if commit.Offset == snapshot.None {
		return
	}
	now := position{commit.Offset, commit.Epoch}
	if p.read.epoch == snapshot.None {
		p.considerLeaderless(group, now, earlier)
		return
	}
	if p.seen.epoch == snapshot.None || p.read.epoch <= p.seen.epoch {
		// No election was witnessed, so only the commit's own epoch can prove anything.
		if now.epoch != snapshot.None && now.epoch < p.read.epoch && !p.cleared(now, earlier) {
			p.claim(group, now)
		}
		return
	}
	// A commit that was already beyond the log before the election is left over from another topic or cluster.
	if earlier != nil && earlier.Offset > p.seen.offset && !p.hasClaim(group) {
		if earlier.Offset == commit.Offset {
			return
		}
	} else if earlier != nil && earlier.Offset != snapshot.None {
		p.claim(group, position{earlier.Offset, earlier.Epoch})
	}
	// Without an epoch, a commit made after the election may be of new records, unless there are not that many.
	if now.epoch != snapshot.None && now.epoch < p.read.epoch || now.epoch == snapshot.None && now.offset > p.read.offset {
		p.claim(group, now)
	}
}

// considerLeaderless keeps the commits made while the log cannot be read: all of them precede the next leader.
func (p *partitionState) considerLeaderless(group string, now position, earlier *snapshot.Commit) {
	leftOver := earlier != nil && earlier.Offset == now.offset && now.offset > p.seen.offset && !p.hasClaim(group)
	if p.seen.epoch != snapshot.None && !leftOver {
		p.claim(group, now)
	}
}

// cleared reports whether a commit needs no look: it was judged at an earlier poll, or the cache shows it within the log.
func (p *partitionState) cleared(now position, earlier *snapshot.Commit) bool {
	if earlier != nil && earlier.Offset == now.offset && earlier.Epoch == now.epoch && p.seen.epoch != snapshot.None {
		return true
	}
	end, asked := p.ends[now.epoch]
	return asked && p.endsAsOf == p.read.epoch && now.offset <= end
}

func (p *partitionState) claim(group string, at position) {
	same := slices.IndexFunc(p.pending, func(c claim) bool { return c.group == group && c.epoch == at.epoch })
	if same >= 0 {
		p.pending[same].offset = max(p.pending[same].offset, at.offset)
	} else if len(p.pending) < maxPending {
		p.pending = append(p.pending, claim{group, at})
	}
}

func (p *partitionState) hasClaim(group string) bool {
	return slices.ContainsFunc(p.pending, func(c claim) bool { return c.group == group })
}

// nextQuestion returns an epoch whose end is needed and not yet known under the current leader.
func (p *partitionState) nextQuestion() (epoch int32, needed bool) {
	if p.endsAsOf != p.read.epoch {
		p.ends, p.endsAsOf = nil, p.read.epoch
	}
	open := func(epoch int32) bool {
		_, known := p.ends[epoch]
		return epoch != snapshot.None && epoch < p.read.epoch && !known
	}
	if open(p.seen.epoch) {
		return p.seen.epoch, true
	}
	for _, c := range p.pending {
		if open(c.epoch) {
			return c.epoch, true
		}
	}
	return snapshot.None, false
}

func (t *Tracker) askLeaders(ctx context.Context, report poll.Report, topics []snapshot.Topic) {
	for range questionRounds {
		questions := offsets.Batches{}
		asked := map[*partitionState]int32{}
		for i := range topics {
			state := t.topics[i]
			for p := range topics[i].Partitions {
				if epoch, needed := state.partitions[p].nextQuestion(); needed {
					questions.Add(offsets.Question{Topic: &topics[i], Partition: int32(p), About: int64(epoch)})
					asked[&state.partitions[p]] = epoch
				}
			}
		}
		if len(asked) == 0 {
			return
		}
		questions.EpochEnds(ctx, report, func(topic *snapshot.Topic, partition int32, answer offsets.Answer) {
			p := &t.topics[topic.Index].partitions[partition]
			if epoch, wasAsked := asked[p]; wasAsked {
				p.learn(epoch, answer.Offset)
			}
		})
	}
}

func (p *partitionState) learn(epoch int32, end int64) {
	if p.ends == nil {
		p.ends = map[int32]int64{}
	}
	p.ends[epoch] = end
}
