package truncation

import (
	"context"

	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// A request names one epoch per partition; the rest of a partition's epochs wait for the next poll.
const epochRounds = 2

// nextQuestion returns an epoch whose end is needed and not yet known under the current leader.
func (p *partitionState) nextQuestion() (epoch int32, needed bool) {
	if p.endsAsOf != p.read.epoch {
		p.ends, p.endsAsOf = nil, p.read.epoch
	}
	if p.read.epoch == snapshot.None {
		return snapshot.None, false
	}
	open := func(epoch int32) bool {
		_, known := p.ends[epoch]
		return epoch != snapshot.None && epoch < p.read.epoch && !known
	}
	if open(p.seen.epoch) {
		return p.seen.epoch, true
	}
	for _, claims := range p.pending {
		for _, c := range claims {
			if open(c.epoch) {
				return c.epoch, true
			}
		}
	}
	return snapshot.None, false
}

func (p *partitionState) learn(epoch int32, end int64) {
	if p.ends == nil {
		p.ends = map[int32]int64{}
	}
	p.ends[epoch] = end
}

// needsDate reports whether a commit points to a cut of which we do not know when it happened.
func (p *partitionState) needsDate() bool {
	if len(p.ends) == 0 {
		return false
	}
	for _, claims := range p.pending {
		for _, c := range claims {
			if _, cut := p.cutBelow(c.position); cut && c.origin == unwatched {
				return !p.recentFrom.Known
			}
		}
	}
	return false
}

func (t *Tracker) askLeaders(ctx context.Context, report poll.Report, topics []snapshot.Topic) {
	var asked map[*partitionState]int64
	gather := func(about func(*partitionState) (int64, bool)) offsets.Batches {
		questions := offsets.Batches{}
		asked = map[*partitionState]int64{}
		for i := range topics {
			for n := range topics[i].Partitions {
				p := &t.topics[i].partitions[n]
				if value, needed := about(p); needed {
					questions.Add(offsets.Question{Topic: &topics[i], Partition: int32(n), About: value})
					asked[p] = value
				}
			}
		}
		return questions
	}
	answers := func(take func(p *partitionState, about, offset int64)) offsets.Visit {
		return func(topic *snapshot.Topic, partition int32, answer offsets.Answer) {
			p := &t.topics[topic.Index].partitions[partition]
			if about, wasAsked := asked[p]; wasAsked {
				take(p, about, answer.Offset)
			}
		}
	}

	for range epochRounds {
		questions := gather(func(p *partitionState) (int64, bool) {
			epoch, needed := p.nextQuestion()
			return int64(epoch), needed
		})
		if len(questions) == 0 {
			break
		}
		questions.EpochEnds(ctx, report, answers(func(p *partitionState, epoch, end int64) { p.learn(int32(epoch), end) }))
	}
	anHourAgo := report.Start.Add(-keepCutsFor).UnixMilli()
	gather(func(p *partitionState) (int64, bool) { return anHourAgo, p.needsDate() }).
		Search(ctx, report.Round, answers(func(p *partitionState, _, offset int64) { p.recentFrom = opt.Of(offset) }))
}
