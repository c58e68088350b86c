package stories

import (
	"slices"
	"sync"
	"time"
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
}

type broker struct {
	dead, metricsAway bool
	started           time.Time
	sessions          int
	notFound          meter
	evictions         meter
}

type partition struct {
	replicas []int32
	// offline keeps every replica from leading.
	offline       bool
	leader, epoch int32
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
			if inSync := k.alive(p.replicas); len(inSync) > 0 && !p.offline {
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
