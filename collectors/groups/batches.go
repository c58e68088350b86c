package groups

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// batchSize bounds the groups in one request, and with it a reply's size and the coordinator's pause.
	batchSize = 1000
	// pipelined is how many requests for one group each are sent at once, to a broker that takes no batch.
	pipelined = 50
)

// batching returns the groups in one request, and in one round trip.
func batching(batched bool) (perRequest, perTrip int) {
	if batched {
		return batchSize, batchSize
	}
	return 1, pipelined
}

// inTurn asks about the groups, which are sorted by id, in sorted batches. It begins at next, and leaves there the group at which
// time ran out, so that the next poll goes on from it. ask returns how many of its batch were answered.
func inTurn(next *string, groups []*snapshot.Group, size int, ask func(batch []*snapshot.Group) (answered int, err error)) {
	from, _ := slices.BinarySearchFunc(groups, *next, func(g *snapshot.Group, id string) int { return strings.Compare(g.ID, id) })
	done := 0
	for _, run := range [][]*snapshot.Group{groups[from:], groups[:from]} {
		for batch := range slices.Chunk(run, size) {
			answered, err := ask(batch)
			if !kafka.OutOfTime(err) {
				done += len(batch)
				continue
			}
			if done += answered; done == 0 { // a batch that is never answered must not hold up the others
				done = len(batch)
			}
			*next = groups[(from+done)%len(groups)].ID
			return
		}
	}
	*next = ""
}

// eachCoordinator runs do for all coordinators at once, each with the wanted groups that it owns.
func eachCoordinator(report poll.Report, groups []snapshot.Group, wanted func(*snapshot.Group) bool, do func(*poll.Broker, []*snapshot.Group)) {
	owned := map[int32][]*snapshot.Group{}
	for i := range groups {
		if g := &groups[i]; wanted(g) {
			owned[g.Coordinator] = append(owned[g.Coordinator], g)
		}
	}
	poll.Each(report.Brokers, func(_ int, broker *poll.Broker) {
		if len(owned[broker.ID]) > 0 {
			do(broker, owned[broker.ID])
		}
	})
}

func subject(what string, broker int32) string { return fmt.Sprintf("%s on broker %d", what, broker) }

// fail reports an error, if any. A coordinator that is moving is routine, and a group that has just gone is no error.
func fail(report poll.Report, what string, err error) {
	switch {
	case err == nil, errors.Is(err, kafka.GroupIDNotFound):
	case errors.Is(err, kafka.NotCoordinator):
		report.Miss(what, err.Error())
	default:
		report.Fail(what, err)
	}
}
