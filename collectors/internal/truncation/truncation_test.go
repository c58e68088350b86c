package truncation

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const none = snapshot.None

// step is one poll of one partition and one group.
type step struct {
	end    position // epoch None: no leader
	commit position // offset None: no commit
	// epochEnds is the leader's answer for each earlier epoch; nil when it gives none.
	epochEnds map[int32]int64
	topicID   byte
	members   int
	// recentFrom is the first offset written in the last hour.
	recentFrom     int64
	noCoordinator  bool
	commitHidden   bool
	minutesElapsed int64
}

// lastRead is the History of the one group.
type lastRead struct {
	commits []snapshot.Commit
	current bool
}

func (h lastRead) Previous(string, *snapshot.Topic) ([]snapshot.Commit, bool) {
	return h.commits, h.current
}

func (h lastRead) EachUnread(c *snapshot.Cluster, visit func(string, *snapshot.Topic, []snapshot.Commit)) {
	if c.Groups == nil {
		visit("g", &c.Topics[0], h.commits)
	}
}

func play(steps ...step) snapshot.Topic {
	var (
		tracker  Tracker
		topic    *snapshot.Topic
		previous []snapshot.Commit
		current  bool
	)
	for i, s := range steps {
		c := &snapshot.Cluster{Topics: []snapshot.Topic{{Name: "t", ID: snapshot.TopicID{s.topicID}, Partitions: make([]snapshot.Partition, 1)}}}
		topic = &c.Topics[0]
		commits := []snapshot.Commit{{Offset: s.commit.offset, Epoch: s.commit.epoch}}
		if s.commitHidden {
			commits[0] = snapshot.Commit{Offset: none, Epoch: none, Hidden: true}
		}
		if !s.noCoordinator {
			c.Groups = []snapshot.Group{{ID: "g", Members: make([]snapshot.Member, s.members), Topics: []snapshot.GroupTopic{{Topic: topic, Commits: commits}}}}
		}
		if i > 0 && s.topicID != steps[i-1].topicID {
			previous = nil
		}
		tracker.Begin(c.Topics)
		tracker.Observe(topic, 0, s.end.offset, s.end.epoch)
		tracker.gatherClaims(c, lastRead{previous, current})
		p := &tracker.topics[0].partitions[0]
		for epoch, needed := p.nextQuestion(); needed && s.epochEnds != nil; epoch, needed = p.nextQuestion() {
			p.learn(epoch, s.epochEnds[epoch])
		}
		if p.needsDate() {
			p.recentFrom = opt.Of(s.recentFrom)
		}
		tracker.conclude(context.Background(), &poll.Round{Start: time.Unix(60*s.minutesElapsed, 0)}, c.Topics)
		tracker.FollowReaders(c)
		if current = !s.noCoordinator; current {
			previous = commits
		}
	}
	return *topic
}

func TestCuts(t *testing.T) {
	cutAt10 := map[int32]int64{0: 10, 1: 10}
	noCommit := position{none, none}
	before := step{end: position{20, 0}, commit: position{20, 0}}
	after := step{end: position{60, 2}, commit: position{20, 0}, epochEnds: cutAt10}
	caughtUp := step{end: position{10, 0}, commit: position{10, 0}, members: 1}
	live := func(end, commit int64, epoch int32) step {
		return step{end: position{end, 2}, commit: position{commit, epoch}, epochEnds: cutAt10, members: 1}
	}
	stopped := step{end: position{200, 2}, commit: position{80, 0}, minutesElapsed: 10}
	noEpoch := func(end position, commit int64) step {
		return step{end: end, commit: position{commit, none}, epochEnds: cutAt10}
	}
	away := step{end: position{60, 2}, epochEnds: cutAt10, noCoordinator: true}
	hiddenOffline := step{end: position{none, none}, commitHidden: true}
	byPosition := []snapshot.Reader{{Group: "g", Commit: 15}}
	byEpoch := []snapshot.Reader{{Group: "g", Commit: 20, ByEpoch: true}}
	for name, test := range map[string]struct {
		steps   []step
		lost    int64 // 0 for no cut
		readers []snapshot.Reader
	}{
		"a clean election":            {[]step{before, {end: position{25, 1}, commit: position{22, 0}, epochEnds: map[int32]int64{0: 22}}}, 0, nil},
		"a lower watermark at first":  {[]step{before, {end: position{18, 1}, commit: position{20, 0}, epochEnds: map[int32]int64{0: 20}}}, 0, nil},
		"regrown":                     {[]step{before, after, after}, 10, byEpoch},
		"committed over":              {[]step{before, {end: position{60, 2}, commit: position{60, 2}, epochEnds: cutAt10}}, 10, byEpoch},
		"offline in between":          {[]step{before, {end: position{none, none}, commit: position{20, 0}}, after}, 10, byEpoch},
		"the leader answers late":     {[]step{before, {end: position{60, 2}, commit: position{60, 2}}, {end: position{60, 2}, commit: position{60, 2}, epochEnds: cutAt10}}, 10, byEpoch},
		"before our start":            {[]step{after, after}, 10, byEpoch},
		"written since the last poll": {[]step{{end: position{10, 0}, commit: position{10, 0}}, after, after}, 10, byEpoch},
		"the coordinator was away":    {[]step{before, {end: position{60, 2}, epochEnds: cutAt10, noCoordinator: true}, {end: position{60, 2}, commit: position{60, 2}}}, 10, byEpoch},
		"long before our start":       {slices.Repeat([]step{{end: position{60, 2}, commit: position{20, 0}, epochEnds: cutAt10, recentFrom: 40}}, 3), 0, nil},
		"unseen, then a real epoch":   {[]step{caughtUp, live(60, 20, 0), live(60, 60, 2)}, 10, byEpoch},
		"a constant epoch, busy":      {[]step{caughtUp, live(60, 20, 0), live(70, 20, 0), live(90, 80, 0), stopped, stopped}, 0, nil},
		"a constant epoch, idle":      {[]step{caughtUp, live(60, 60, 0), stopped, stopped}, 0, nil},
		"a constant epoch at start":   {[]step{live(60, 20, 0), live(90, 80, 0), stopped, stopped}, 0, nil},
		"nobody had read it":          {[]step{{end: position{20, 0}, commit: position{5, 0}}, {end: position{60, 2}, commit: position{5, 0}, epochEnds: cutAt10}}, 10, nil},
		"no commit at all":            {[]step{{end: position{20, 0}, commit: noCommit}, {end: position{60, 2}, commit: noCommit, epochEnds: cutAt10}}, 10, nil},
		"no epoch, seen before": {
			[]step{{end: position{20, 0}, commit: position{15, none}}, {end: position{60, 2}, commit: position{15, none}, epochEnds: cutAt10}},
			10, []snapshot.Reader{{Group: "g", Commit: 15}},
		},
		"no epoch, coordinator away":   {[]step{noEpoch(before.end, 15), away, noEpoch(after.end, 60)}, 10, byPosition},
		"no epoch, hidden offline":     {[]step{noEpoch(before.end, 15), hiddenOffline, hiddenOffline, noEpoch(after.end, 60)}, 10, byPosition},
		"no epoch, away and behind":    {[]step{noEpoch(before.end, 5), away, noEpoch(after.end, 15), away}, 10, nil},
		"no epoch, away and left over": {[]step{noEpoch(before.end, 900), away}, 10, nil},
		"no epoch, seen only after":    {[]step{{end: position{20, 0}, commit: position{5, none}}, {end: position{60, 2}, commit: position{40, none}, epochEnds: cutAt10}}, 10, nil},
		"an epoch unknown to the log":  {[]step{{end: position{5, 3}, commit: position{20, 1}, epochEnds: map[int32]int64{1: none}}}, 0, nil},
		"a re-created topic":           {[]step{before, {end: position{3, 1}, commit: noCommit, epochEnds: map[int32]int64{0: 0}, topicID: 1}}, 0, nil},
		"a commit from the old topic": {
			[]step{{end: position{3, 0}, commit: position{20, 0}}, {end: position{3, 1}, commit: position{20, 0}, epochEnds: map[int32]int64{0: 3}}}, 0, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			topic := play(test.steps...)
			// Only a commit's epoch speaks for these, and a client with a constant epoch would give the same.
			suspected := name == "before our start" || name == "written since the last poll"
			if want := min(test.lost, 1); (topic.Truncations.V == 1) != (want == 1 && !suspected) || len(topic.Cuts) != int(want) || want == 1 && topic.Cuts[0].Suspected != suspected {
				t.Fatalf("got %d truncations and %+v, want %d (suspected: %t)", topic.Truncations.V, topic.Cuts, want, suspected)
			}
			if test.lost > 0 && (topic.Cuts[0].Lost != test.lost || topic.Cuts[0].At != 10 || !reflect.DeepEqual(topic.Cuts[0].Readers, test.readers)) {
				t.Errorf("got %+v, want %d lost and %+v", topic.Cuts[0], test.lost, test.readers)
			}
		})
	}
}

func TestACutIsKeptForAnHourAndNotFoundAgain(t *testing.T) {
	at := func(minutes int64, epoch int32) step {
		return step{end: position{60, epoch}, commit: position{20, 0}, epochEnds: map[int32]int64{0: 10, 2: 60}, minutesElapsed: minutes}
	}
	if topic := play(at(0, 2), at(0, 2), at(59, 2)); len(topic.Cuts) != 1 {
		t.Errorf("after 59 minutes: %+v", topic.Cuts)
	}
	if topic := play(step{end: position{20, 0}, commit: position{20, 0}}, at(0, 2), at(61, 2), at(62, 3)); len(topic.Cuts) != 0 || topic.Truncations.V != 1 {
		t.Errorf("after an hour and another election: %d truncations, %+v", topic.Truncations.V, topic.Cuts)
	}
}

func TestAReaderIsSettledOnlyByACommitAtTheCut(t *testing.T) {
	at := func(commit int64) step {
		return step{end: position{15, 2}, commit: position{commit, none}, epochEnds: map[int32]int64{0: 10}}
	}
	before := step{end: position{20, 0}, commit: position{20, none}}
	if topic := play(before, at(20), at(15)); topic.Cuts[0].Readers[0].Settled {
		t.Error("a jump to the new end passes for a repair")
	}
	if topic := play(before, at(20), at(10), at(15)); !topic.Cuts[0].Readers[0].Settled {
		t.Error("a group that was moved back, and read on, is not settled")
	}
}

func TestASuspicionIsSettledByTheGroupsNextCommit(t *testing.T) {
	at := func(minutes int64, commit position) step {
		return step{end: position{60, 2}, commit: commit, epochEnds: map[int32]int64{0: 10}, minutesElapsed: minutes}
	}
	stopped := []step{{end: position{10, 0}, commit: position{10, 0}}, at(1, position{20, 0}), at(2, position{20, 0}), at(9, position{20, 0})}
	if topic := play(append(stopped, at(10, position{50, 2}))...); len(topic.Cuts) != 1 || topic.Cuts[0].Suspected || topic.Truncations.V != 1 {
		t.Errorf("under a newer epoch: %d truncations, %+v", topic.Truncations.V, topic.Cuts)
	}
	if topic := play(append(stopped, at(10, position{50, 0}))...); len(topic.Cuts) != 0 {
		t.Errorf("under the same epoch: %+v", topic.Cuts)
	}
}

// cutEverywhere returns a tracker that has all the evidence that each partition of one topic was cut, below a group's commit.
func cutEverywhere(partitions int) (*Tracker, []snapshot.Topic) {
	topics := []snapshot.Topic{{Name: "t", ID: snapshot.TopicID{1}, Partitions: make([]snapshot.Partition, partitions)}}
	var tracker Tracker
	tracker.Begin(topics)
	for n := range partitions {
		p := &tracker.topics[0].partitions[n]
		p.seen, p.read, p.endsAsOf = position{20, 0}, position{10, 1}, 1
		p.learn(0, 10)
		p.claim(&snapshot.Group{ID: "past"}, position{20, 0}, adjacent)
		p.claim(&snapshot.Group{ID: "before"}, position{5, 0}, adjacent)
	}
	return &tracker, topics
}

func TestAPollThatIsOutOfTimeLeavesTheCutsToTheNext(t *testing.T) {
	tracker, topics := cutEverywhere(3)
	ended, cancel := context.WithCancel(t.Context())
	if cancel(); tracker.conclude(ended, &poll.Round{}, topics) || len(topics[0].Cuts) > 0 {
		t.Errorf("it went on, and found %v", topics[0].Cuts)
	}
	if !tracker.conclude(t.Context(), &poll.Round{}, topics) || len(topics[0].Cuts) != 3 || len(topics[0].Cuts[2].Readers) != 1 {
		t.Errorf("the next poll found %v", topics[0].Cuts)
	}
}

func BenchmarkCutEverywhere(b *testing.B) {
	for _, partitions := range []int{4000, 40_000} {
		b.Run(strconv.Itoa(partitions), func(b *testing.B) {
			for b.Loop() {
				tracker, topics := cutEverywhere(partitions)
				tracker.conclude(b.Context(), &poll.Round{}, topics)
			}
		})
	}
}
