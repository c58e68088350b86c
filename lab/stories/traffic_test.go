package stories

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Each partition receives recordsASecond, of recordBytes each, until a story changes that.
const recordsASecond, recordBytes = 10, 100

// log is the records of one partition.
type log struct {
	pieces []piece
	start  int64
	// open is the transaction that holds the log back, if any.
	open *transaction
}

type transaction struct {
	id    string
	began time.Time
}

// stableAt is the last stable offset. Every group reads committed records only.
func (l *log) stableAt(at time.Time) int64 {
	if l.open != nil && l.open.began.Before(at) {
		at = l.open.began
	}
	return l.endAt(at)
}

// piece is a time from which a log grew evenly.
type piece struct {
	from           time.Time
	end, perSecond float64
}

func (l *log) endAt(at time.Time) int64 {
	for _, p := range slices.Backward(l.pieces) {
		if !p.from.After(at) {
			return int64(p.end + p.perSecond*at.Sub(p.from).Seconds())
		}
	}
	return 0
}

// retention applies to every topic, every five minutes.
type retention struct {
	age   time.Duration
	bytes int64
	// secret refuses DescribeConfigs on topics.
	secret bool
}

type group struct {
	// offsetsPartition is the partition of __consumer_offsets whose leader coordinates the group.
	offsetsPartition int
	members          []string
	// subscribed holds the topic of each member that does not read orders.
	subscribed map[string]string
	// byHand groups read without members, while they are not stalled.
	byHand, stalled, unlisted bool
	// hasSecretTopic makes it a KIP-848 group that also reads a topic which epochwatch may not describe.
	hasSecretTopic bool
	// constantEpoch commits leader epoch 0, whatever the partition's is.
	constantEpoch bool
	// capacity is the records a second that a member can read, where that has a limit.
	capacity map[string]float64
	// commitEvery is a second unless it is set. step rounds each commit down, as MirrorMaker does.
	commitEvery time.Duration
	step        int64
	// skipped partitions are never committed.
	skipped map[*partition]bool

	read        map[*partition]float64
	commits     map[*partition]int64
	committedAt time.Time
}

// assigned deals a topic's partitions to the members that subscribe to it.
func (k *kafka) assigned(g *group, member string) (topic string, partitions []int32) {
	topicOf := func(member string) string { return cmp.Or(g.subscribed[member], "orders") }
	topic = topicOf(member)
	alike := slices.DeleteFunc(slices.Clone(g.members), func(other string) bool { return topicOf(other) != topic })
	for p := range k.topics[topic] {
		if g.byHand || alike[p%len(alike)] == member {
			partitions = append(partitions, int32(p))
		}
	}
	return topic, partitions
}

// run plays retention and the consumers up to the present, a second at a time.
func (k *kafka) run() {
	for ; time.Since(k.ranUntil) >= time.Second; k.ranUntil = k.ranUntil.Add(time.Second) {
		now := k.ranUntil.Add(time.Second)
		if now.Unix()%300 == 0 {
			k.deleteOld(now)
		}
		for _, g := range k.groups {
			readers := g.members
			if g.byHand {
				readers = []string{""}
			}
			if g.stalled || len(readers) == 0 {
				continue
			}
			for _, member := range readers {
				k.consume(g, member, now)
			}
			if now.Sub(g.committedAt) >= g.commitEvery {
				g.commit(now)
			}
		}
	}
}

func (k *kafka) deleteOld(now time.Time) {
	for _, partitions := range k.topics {
		for _, p := range partitions {
			p.start = max(p.start, p.endAt(now.Add(-k.retention.age)))
			if k.retention.bytes > 0 {
				p.start = max(p.start, p.endAt(now)-k.retention.bytes/recordBytes)
			}
		}
	}
}

// consume reads up to a second behind the log, and shares a member's capacity by what waits on each partition.
func (k *kafka) consume(g *group, member string, now time.Time) {
	topic, numbers := k.assigned(g, member)
	waiting, total := map[*partition]float64{}, 0.0
	for _, number := range numbers {
		p := k.topics[topic][number]
		end := float64(p.stableAt(now.Add(-time.Second)))
		if _, began := g.read[p]; !began {
			g.read[p] = end
		}
		waiting[p] = max(0, end-g.read[p])
		total += waiting[p]
	}
	for p, records := range waiting {
		g.read[p] += records * min(1, cmp.Or(g.capacity[member], math.Inf(1))/max(total, 1))
	}
}

func (g *group) commit(now time.Time) {
	g.committedAt = now
	for p, position := range g.read {
		if step := max(g.step, 1); !g.skipped[p] {
			g.commits[p] = int64(position) / step * step
		}
	}
}

// Things that happen.

// addGroup starts a group with one member, which has just committed the end of orders.
func addGroup(name string) func(*kafka) {
	return func(k *kafka) {
		g := &group{members: []string{name + "-1"}, read: map[*partition]float64{}, commits: map[*partition]int64{}}
		k.groups[name] = g
		k.consume(g, name+"-1", time.Now())
		g.commit(time.Now())
	}
}

// shop changes that group.
func shop(change func(*group)) func(*kafka) { return func(k *kafka) { change(k.groups["shop"]) } }

func stall(k *kafka)   { k.groups["shop"].stalled = true }
func unstall(k *kafka) { k.groups["shop"].stalled = false }
func crash(k *kafka)   { k.groups["shop"].members = nil }
func launch(k *kafka)  { k.groups["shop"].members = []string{"shop-1"} }

func assignByHand(g *group) { g.members, g.byHand = nil, true }

// produce sets the rate of each partition of orders.
func produce(perSecond ...float64) func(*kafka) {
	return func(k *kafka) {
		for i, p := range k.topics["orders"] {
			p.pieces = append(p.pieces, piece{time.Now(), float64(p.endAt(time.Now())), perSecond[i]})
		}
	}
}

// readAt gives shop a member for each capacity, in records a second.
func readAt(capacities ...float64) func(*kafka) {
	return shop(func(g *group) {
		g.members, g.capacity = nil, map[string]float64{}
		for i, capacity := range capacities {
			member := "shop-" + string(rune('1'+i))
			g.members, g.capacity[member] = append(g.members, member), capacity
		}
	})
}
