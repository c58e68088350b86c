package poll

import "github.com/epochwatch/epochwatch/internal/kafka"

// Broker is a broker that answered at the start of this poll.
type Broker struct {
	ID       int32
	Versions kafka.Versions
	Conn     *kafka.Conn
	// A connection carries one request at a time, so each kind that waits for the controller, a disk or followers has its own.
	// None is dialled before its first use.
	Quorum, Reassignments, LogDirs, Canary *kafka.Conn
	// Listed is false for a broker that the cluster has dropped. Its answers describe the past.
	Listed bool
	// Searches paces the look-ups by timestamp.
	Searches Pace
	// NextToDescribe and NextCommits are the groups at which the last poll ran out of time, if it did.
	NextToDescribe, NextCommits string
}

func (b *Broker) conns() []**kafka.Conn {
	return []**kafka.Conn{&b.Conn, &b.Quorum, &b.Reassignments, &b.LogDirs, &b.Canary}
}

// Connect gives the broker new connections.
func (b *Broker) Connect(dialer *kafka.Dialer, address string) {
	for _, conn := range b.conns() {
		*conn = dialer.Conn(address)
	}
}

// Close ends them.
func (b *Broker) Close() {
	for _, conn := range b.conns() {
		(*conn).Close()
	}
}
