package topology

import (
	"slices"
	"time"
)

// contradictionsWithin is the time in which two contradictions show that controller ids are random.
const contradictionsWithin = 10 * time.Minute

// controllerIDs notices brokers that are migrating from ZooKeeper to KRaft. They still look like ZooKeeper-mode
// brokers but name a random controller, which would read as endless elections. The sign is a broker
// that names two controllers within one poll; once could be a real election.
type controllerIDs struct {
	contradictions [2]time.Time // the last two, oldest first
	random         bool
}

func (c *controllerIDs) check(now time.Time, views []*view) {
	if slices.ContainsFunc(views, func(v *view) bool { return v.controller != v.node.greeting.ControllerID }) {
		c.contradictions = [2]time.Time{c.contradictions[1], now}
	}
	c.random = now.Sub(c.contradictions[0]) < contradictionsWithin
}
