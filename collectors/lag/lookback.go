package lag

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// lookupRounds bounds the requests to one broker in a poll, however quickly it answers.
	lookupRounds = 10
	// searchPatience is how long an age is withheld for the search. After that a rough one is better than none, which no alert can act on.
	searchPatience = 2 * time.Minute
)

// undatedLog is a partition with unread records from before we watched.
type undatedLog struct {
	*partitionLog
	topic     *snapshot.Topic
	partition int32
}

// lookBack dates backlogs that are older than our own history, from the records' timestamps.
func (t *Tracker) lookBack(ctx context.Context, round *poll.Round, c *snapshot.Cluster, now int64) {
	byLeader := map[int32][]undatedLog{}
	t.eachLog(c, func(topic *snapshot.Topic, p int32, log *partitionLog) {
		if leader := topic.Partitions[p].Leader; log.undated == snapshot.None {
			log.searchedSince, log.rough = 0, false
		} else if leader != snapshot.None {
			byLeader[leader] = append(byLeader[leader], undatedLog{log, topic, p})
		}
	})
	for _, logs := range byLeader { // the least searched go first, so that a slow partition does not hold up the rest
		slices.SortStableFunc(logs, func(a, b undatedLog) int { return cmp.Compare(b.lookupsLeft, a.lookupsLeft) })
	}
	searching, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	for range lookupRounds {
		if searching.Err() != nil || !t.search(searching, round, byLeader, now) {
			break
		}
	}
	for leader, logs := range byLeader {
		settleForLess(round, leader, logs, now)
	}
}

// search sends one request to each leader that may be asked, and reports whether there was any.
func (t *Tracker) search(ctx context.Context, round *poll.Round, byLeader map[int32][]undatedLog, now int64) bool {
	questions, asked := offsets.Batches{}, map[*partitionLog]int64{}
	for leader, logs := range byLeader {
		allowed := offsets.SearchAllowance(round, leader)
		for i := 0; i < len(logs) && len(questions[leader]) < allowed; i++ {
			if timestamp, needed := logs[i].nextLookup(logs[i].undated, now); needed {
				questions.Add(offsets.Question{Topic: logs[i].topic, Partition: logs[i].partition, About: timestamp})
				asked[logs[i].partitionLog] = timestamp
				logs[i].lookupsLeft--
			}
		}
	}
	questions.Search(ctx, round, func(topic *snapshot.Topic, p int32, answer offsets.Answer) {
		log := &t.logs[topic.Index].partitions[p]
		if timestamp, wasAsked := asked[log]; wasAsked {
			log.learn(timestamp, answer.Offset, answer.Timestamp, now)
		}
	})
	return len(asked) > 0
}

// settleForLess lets a leader's logs give rough ages where the search will not end soon, and says so.
func settleForLess(round *poll.Round, leader int32, logs []undatedLog, now int64) {
	gap := snapshot.Gap{What: fmt.Sprintf("the full age of backlogs from before the start, on broker %d", leader)}
	broker := round.Broker(leader)
	switch {
	case !round.Config.Collectors[config.TimestampLookups]:
		gap.Why, gap.Fix = "look-ups by timestamp are switched off, so lag in seconds counts from the start", "set --collector.timestamp-lookups"
	case broker != nil && broker.Searches.Resting(round):
		gap.Why = "a look-up by timestamp was slow or failed, as on tiered storage, so the broker is left alone for a while and lag in seconds may be too low"
		gap.Fix = "to stop them altogether, set --no-collector.timestamp-lookups"
	}
	halted, rough := gap.Why != "", false
	if !halted && broker != nil && broker.Conn.Throttled() {
		gap.Why = kafka.ErrThrottled.Error() + ", so look-ups by timestamp wait, and lag in seconds may be too low"
	}
	for _, log := range logs {
		log.searchedSince = cmp.Or(log.searchedSince, now)
		log.rough = log.rough || halted || now-log.searchedSince >= searchPatience.Milliseconds()
		_, needed := log.nextLookup(log.undated, now)
		rough = rough || log.rough && needed
	}
	if rough {
		gap.Why = cmp.Or(gap.Why, "they are dated a few at a time, and until then lag in seconds may be too low")
		round.Note(slog.LevelInfo, gap)
	}
}
