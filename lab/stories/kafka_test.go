package stories

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// kafka is a cluster that a story can break. It starts healthy: three brokers, the topic orders, and the group shop reading it.
type kafka struct {
	mu   sync.Mutex
	id   string
	born time.Time
	// ranUntil is how far producers and consumers have been played.
	ranUntil  time.Time
	retention retention
	brokers   map[int32]*broker
	topics    map[string][]*partition
	groups    map[string]*group
	// lives counts how often each topic was created again.
	lives map[string]uint32

	// cutOff refuses every connection, while the cluster works on.
	cutOff bool
	// loading makes every coordinator answer COORDINATOR_LOAD_IN_PROGRESS.
	loading      bool
	noController bool
	// hidesTransactions is a missing ACL on transactional ids, and searches counts the requests to list them.
	hidesTransactions bool
	searches          int

	// minISR is min.insync.replicas, by topic. It is 2 unless given.
	minISR map[string]int
	// declined holds the error that each kind of request gets, and asked counts them all.
	declined map[kmsg.Key]*kerr.Error
	asked    map[kmsg.Key]int
	// release is what the MBeans say, and unclean the controller's count of elections.
	release string
	// described counts the partitions in Metadata replies.
	described int
	unclean   int
	// timed is the kind of request that the brokers serve, and may be slow at.
	timed string
	// searchTakes is the time of one partition's look-up by timestamp. searched holds each such request.
	searchTakes time.Duration
	searched    []search
	// roundTrip is how long an OffsetFetch takes on a broker that knows no batch of groups, if there is such a one.
	roundTrip time.Duration
	// throttle is how long a broker asks a client to wait after each request of the kind throttled. unheeded counts the requests that came sooner.
	throttle  time.Duration
	throttled kmsg.Key
	unheeded  int
	// listsNothing is a user without Describe on topics and groups. hidesPartitionMBeans is a filter of the metrics page.
	listsNothing, hidesPartitionMBeans bool
}

type search struct {
	at         time.Time
	broker     int32
	partitions int
}

type broker struct {
	// frozenView is the Metadata that a stale broker goes on serving.
	frozenView        []kmsg.MetadataResponseTopic
	dead, metricsAway bool
	started           time.Time
	sessions          int
	notFound          meter
	evictions         meter
	disk
	// slowSeconds is the 99th percentile of its requests, where that is high. refusal is the error of every write.
	slowSeconds float64
	busy        bool
	refusal     *kerr.Error
	// perSecond is the rate of its requests, unless it is 0.
	perSecond float64
}

type partition struct {
	replicas []int32
	// offline keeps every replica from leading.
	offline       bool
	leader, epoch int32
	// adding are the replicas that a reassignment is still copying.
	adding []int32
	// epochEnd is where every earlier epoch ends, unless it is 0.
	epochEnd int64
	// written holds the batches that were really produced.
	written [][]byte
	log
}

// meter is a counter that grows at a rate.
type meter struct {
	count, perSecond float64
	at               time.Time
}

func (m *meter) read() float64 { return m.count + m.perSecond*time.Since(m.at).Seconds() }

func (m *meter) set(perSecond float64) { *m = meter{m.read(), perSecond, time.Now()} }

const offsetsTopic = "__consumer_offsets"

func newKafka(id string) *kafka {
	k := &kafka{
		id: id, born: time.Now().Add(-24 * time.Hour), brokers: map[int32]*broker{}, topics: map[string][]*partition{},
		groups: map[string]*group{}, lives: map[string]uint32{}, ranUntil: time.Now(), retention: retention{age: 7 * 24 * time.Hour},
		minISR: map[string]int{}, declined: map[kmsg.Key]*kerr.Error{}, asked: map[kmsg.Key]int{}, release: "4.4.0", timed: "OffsetCommit",
	}
	for id := range int32(3) {
		k.brokers[id+1] = &broker{started: k.born, sessions: 3}
	}
	k.addTopic("orders")
	k.addTopic(offsetsTopic)
	addGroup("shop")(k)
	return k
}

func (k *kafka) addTopic(name string) {
	for _, replicas := range [][]int32{{1, 2, 3}, {2, 3, 1}, {3, 1, 2}} {
		k.topics[name] = append(k.topics[name], &partition{replicas: replicas, leader: replicas[0], log: log{pieces: []piece{{k.born, 0, recordsASecond}}}})
	}
}

func (k *kafka) addPartition(topic string) {
	k.topics[topic] = append(k.topics[topic], &partition{replicas: []int32{1, 2, 3}, leader: 1, log: log{pieces: []piece{{time.Now(), 0, recordsASecond}}}})
}

// change applies something that happens, and then the elections that follow from it.
func (k *kafka) change(happen func(*kafka)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.run()
	happen(k)
	for _, partitions := range k.topics {
		for _, p := range partitions {
			leader := int32(-1)
			if inSync := k.inSync(p); len(inSync) > 0 && !p.offline {
				leader = inSync[0]
			}
			if leader != p.leader {
				p.leader, p.epoch = leader, p.epoch+1
			}
		}
	}
}

func (k *kafka) alive(ids []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return k.brokers[id].dead })
}

func (k *kafka) inSync(p *partition) []int32 {
	return slices.DeleteFunc(k.alive(p.replicas), func(id int32) bool { return slices.Contains(p.adding, id) })
}

func (k *kafka) underMinISR(topic string, p *partition) bool {
	return p.leader >= 0 && len(k.inSync(p)) < min(cmp.Or(k.minISR[topic], 2), len(p.replicas))
}

func (k *kafka) coordinator(g *group) int32 { return k.topics[offsetsTopic][g.offsetsPartition].leader }

// Things that happen.

func addReturns(k *kafka) { k.addTopic("returns") }

func kill(id int32) func(*kafka) { return func(k *kafka) { k.brokers[id].dead = true } }

func restart(id int32) func(*kafka) {
	return func(k *kafka) { k.brokers[id] = &broker{started: time.Now(), sessions: 3} }
}

func drain(id int32) func(*kafka) {
	return func(k *kafka) {
		for _, partitions := range k.topics {
			for _, p := range partitions {
				p.replicas = slices.DeleteFunc(p.replicas, func(replica int32) bool { return replica == id })
			}
		}
	}
}

// fault is something that can begin and end.
type fault func(k *kafka, on bool)

func (f fault) begin(k *kafka) { f(k, true) }
func (f fault) end(k *kafka)   { f(k, false) }

func noBrokerAnswers(k *kafka, on bool)     { k.cutOff = on }
func coordinatorsLoad(k *kafka, on bool)    { k.loading = on }
func controllerIsMissing(k *kafka, on bool) { k.noController = on }
func partitionIsOffline(k *kafka, on bool)  { k.topics["orders"][2].offline = on }
func metricsAreAway(k *kafka, on bool)      { k.brokers[1].metricsAway = on }

func sessionErrors(perSecond float64) fault {
	return func(k *kafka, on bool) {
		if k.brokers[1].notFound.set(0); on {
			k.brokers[1].notFound.set(perSecond)
		}
	}
}
