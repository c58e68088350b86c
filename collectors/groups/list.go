// Package groups reads the groups of every type and their commits, and follows their members and rebalances.
package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/offsetstopic"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// groupList is the groups of a cluster, by id.
type groupList struct {
	Groups []snapshot.Group
	// Complete is true when every coordinator answered, so a group that is missing has been deleted or is moving.
	Complete bool
}

// Read lists and describes the groups that pass the filter.
func Read(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	listing, limit := list(ctx, report, c, report.Config.Groups), int(report.Config.Limits.Groups)
	listing.Groups = resolveRepeats(ctx, report, listing.Groups)
	if listing.Complete && report.Config.Collectors[config.Lag] {
		listing.Groups, listing.Complete = addUnlisted(ctx, report, listing.Groups)
	}
	over := max(len(listing.Groups)-limit, 0)
	if over > 0 {
		listing.Groups = keepBusiest(listing.Groups, limit)
		report.Omit(snapshot.Gap{
			What: "some groups", Why: fmt.Sprintf("there are more than %d; empty ones are left out first", limit),
			Fix: "narrow --group.filter, or raise --limit.groups (limits.groups in the config file)",
		})
	}
	if slices.Contains(report.OffsetsLeaders, "") {
		listing.Complete = false
		report.Miss("groups without a coordinator", "a partition of "+offsetstopic.Topic+" has no leader")
	}
	c.Groups, c.Dropped[snapshot.GroupsLimit] = describe(ctx, report, listing.Groups), int64(over)
	report.GroupsListed = listing.Complete && len(c.Groups) == len(listing.Groups)
}

func list(ctx context.Context, report poll.Report, c *snapshot.Cluster, filter config.Filter) groupList {
	ctx, cancel := poll.Share(ctx, 0.4)
	defer cancel()
	var ids []int32
	for i := range c.Brokers {
		if c.Brokers[i].Listed {
			ids = append(ids, c.Brokers[i].ID)
		}
	}
	found := make([][]snapshot.Group, len(ids))
	complete, some := make([]bool, len(ids)), make([]bool, len(ids))
	poll.Each(ids, func(i int, id int32) {
		broker := report.Broker(id)
		if broker == nil {
			report.Miss(subject("groups", id), "the broker does not answer")
			return
		}
		reply, err := kafka.Do[*kmsg.ListGroupsResponse](ctx, broker.Conn, kmsg.NewPtrListGroupsRequest())
		if err == nil {
			found[i], some[i], err = listed(reply, id, filter), len(reply.Groups) > 0, kafka.ErrorFor(reply.ErrorCode)
		}
		complete[i] = err == nil
		fail(report, subject("groups", id), err)
	})
	report.ListsGroups = slices.Contains(some, true)
	groups := slices.Concat(found...)
	sortByID(groups)
	return groupList{Groups: groups, Complete: !slices.Contains(complete, false)}
}

func listed(reply *kmsg.ListGroupsResponse, coordinator int32, filter config.Filter) []snapshot.Group {
	groups := make([]snapshot.Group, 0, len(reply.Groups))
	for _, g := range reply.Groups {
		if filter.Allows(g.Group) {
			kind := cmp.Or(snapshot.GroupType(strings.ToLower(g.GroupType)), snapshot.Classic)
			groups = append(groups, snapshot.Group{ID: g.Group, Type: kind, State: g.GroupState, Coordinator: coordinator})
		}
	}
	return groups
}

func sortByID(groups []snapshot.Group) {
	slices.SortFunc(groups, func(a, b snapshot.Group) int { return strings.Compare(a.ID, b.ID) })
}

func keepBusiest(groups []snapshot.Group, limit int) []snapshot.Group {
	var busy, empty []snapshot.Group
	for i := range groups {
		if groups[i].State == "Empty" || groups[i].Unlisted {
			empty = append(empty, groups[i])
		} else {
			busy = append(busy, groups[i])
		}
	}
	kept := slices.Clone(append(busy, empty...)[:limit])
	sortByID(kept)
	return kept
}

// resolveRepeats keeps, of a group that two brokers list, the entry of its true coordinator.
func resolveRepeats(ctx context.Context, report poll.Report, groups []snapshot.Group) []snapshot.Group {
	var repeated []string
	for i := 1; i < len(groups); i++ {
		if groups[i].ID == groups[i-1].ID {
			repeated = append(repeated, groups[i].ID)
		}
	}
	if len(repeated) == 0 {
		return groups
	}
	coordinators, err := findCoordinators(ctx, report.Brokers[0], slices.Compact(repeated))
	fail(report, "the coordinator of a group that two brokers list", err)
	groups = slices.DeleteFunc(groups, func(g snapshot.Group) bool {
		coordinator, asked := coordinators[g.ID]
		return asked && coordinator != g.Coordinator
	})
	return slices.CompactFunc(groups, func(a, b snapshot.Group) bool { return a.ID == b.ID })
}

// addUnlisted adds the groups that had commits and are listed no more. Some services list only the groups that run, so only their commits
// can show that they were deleted.
func addUnlisted(ctx context.Context, report poll.Report, groups []snapshot.Group) (all []snapshot.Group, complete bool) {
	listed, kinds := snapshot.Cluster{Groups: groups}, map[string]snapshot.GroupType{}
	for id, kind := range report.Committers {
		if listed.Group(id) == nil && report.Config.Groups.Allows(id) {
			kinds[id] = kind
		}
	}
	if len(kinds) == 0 {
		return groups, true
	}
	coordinators, err := findCoordinators(ctx, report.Brokers[0], slices.Sorted(maps.Keys(kinds)))
	fail(report, "the coordinator of a group that is no longer listed", err)
	for id, coordinator := range coordinators {
		if kind, asked := kinds[id]; asked {
			groups = append(groups, snapshot.Group{ID: id, Type: kind, Coordinator: coordinator, Unlisted: true})
		}
	}
	sortByID(groups)
	return groups, err == nil
}

// findCoordinators would create __consumer_offsets on a fresh cluster, but a group that was listed proves that it exists.
func findCoordinators(ctx context.Context, broker *poll.Broker, ids []string) (map[string]int32, error) {
	ctx, cancel := poll.Share(ctx, 0.3)
	defer cancel()
	coordinators := map[string]int32{}
	perRequest, perTrip := batching(broker.Versions.Has(kmsg.FindCoordinator, 4))
	for trip := range slices.Chunk(ids, perTrip) {
		var reqs []*kmsg.FindCoordinatorRequest
		for batch := range slices.Chunk(trip, perRequest) {
			reqs = append(reqs, &kmsg.FindCoordinatorRequest{CoordinatorKey: batch[0], CoordinatorKeys: batch})
		}
		replies, err := kafka.DoAll[*kmsg.FindCoordinatorResponse](ctx, broker.Conn, reqs)
		for i, reply := range replies {
			if reply.Version < 4 && reply.ErrorCode == 0 {
				coordinators[trip[i]] = reply.NodeID
			}
			for _, found := range reply.Coordinators {
				if found.ErrorCode == 0 {
					coordinators[found.Key] = found.NodeID
				}
			}
		}
		if err != nil {
			return coordinators, err
		}
	}
	return coordinators, nil
}
