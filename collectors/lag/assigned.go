package lag

import (
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// joinAssignments gives the group a topic for each that it should have commits on, every partition its owner, and every topic its history.
func (h *groupHistory) joinAssignments(c *snapshot.Cluster, g *snapshot.Group) {
	for _, th := range h.topics {
		if len(th.uncommitted) > 0 {
			topicOf(c, g, th.name)
		}
	}
	for i := range g.Members {
		for _, assignment := range g.Members[i].Assigned {
			if len(assignment.Partitions) > 0 {
				assign(topicOf(c, g, assignment.Topic), assignment.Partitions, int32(i))
			}
		}
	}
	if slices.EqualFunc(h.topics, g.Topics, func(th *topicHistory, gt snapshot.GroupTopic) bool {
		return th.name == gt.Topic.Name && th.id == gt.Topic.ID
	}) {
		return
	}
	topics := make([]*topicHistory, len(g.Topics))
	for i := range g.Topics {
		topic := g.Topics[i].Topic
		if topics[i] = h.topic(topic); topics[i] == nil {
			topics[i] = &topicHistory{name: topic.Name, id: topic.ID}
		}
	}
	h.topics = topics
}

// topicOf adds the topic to the group if need be. It returns nil for one that the filters leave out.
func topicOf(c *snapshot.Cluster, g *snapshot.Group, name string) *snapshot.GroupTopic {
	if gt := g.Topic(name); gt != nil {
		return gt
	}
	topic := c.Topic(name)
	if topic == nil {
		return nil
	}
	at, _ := slices.BinarySearchFunc(g.Topics, name, func(gt snapshot.GroupTopic, name string) int { return strings.Compare(gt.Topic.Name, name) })
	commits := slices.Repeat([]snapshot.Commit{{Offset: snapshot.None, Epoch: snapshot.None}}, len(topic.Partitions))
	g.Topics = slices.Insert(g.Topics, at, snapshot.GroupTopic{Topic: topic, Commits: commits, NoCommit: true, Withheld: true})
	return &g.Topics[at]
}

func assign(gt *snapshot.GroupTopic, partitions []int32, member int32) {
	if gt == nil {
		return
	}
	if gt.Owners == nil {
		gt.Owners = slices.Repeat([]int32{snapshot.None}, len(gt.Commits))
	}
	for _, p := range partitions {
		if p >= 0 && int(p) < len(gt.Owners) { // a client wrote these numbers
			gt.Owners[p] = member
		}
	}
}

func hasAssignments(g *snapshot.Group) bool {
	return slices.ContainsFunc(g.Members, func(m snapshot.Member) bool { return len(m.Assigned) > 0 })
}

// followReaders decides whether a live group has left the topic. While it is empty or rebalances, the last answer stands.
func (a *assessment) followReaders(moved bool) {
	switch th, g := a.history, a.group; {
	case a.progress.Owners != nil:
		th.members, th.owners, th.left, th.byHand = g.Members, a.progress.Owners, false, false
	case th.left && moved:
		th.left, th.byHand = false, true
	case !th.left && !th.byHand && g.State == "Stable" && hasAssignments(g):
		th.left = !th.onlyLostItsReaders(g.Members)
	}
}

// onlyLostItsReaders tells the death of one of several applications in a group from a change of subscription:
// the topic's readers are gone, and nobody new has come.
func (th *topicHistory) onlyLostItsReaders(members []snapshot.Member) bool {
	for i := range members {
		at, stayed := slices.BinarySearchFunc(th.members, members[i].ID, func(m snapshot.Member, id string) int { return strings.Compare(m.ID, id) })
		if !stayed || slices.Contains(th.owners, int32(at)) {
			return false
		}
	}
	return true
}

func (a *assessment) shouldBeRead(p int, before *snapshot.Commit) bool {
	switch {
	case a.progress.Owner(p) != snapshot.None:
		return true
	case a.history.left:
		return false
	case a.group.MembersHidden: // only its commits show which topics the group still reads
		return a.history.movedAt != 0 || a.team.Expect == config.Running
	case a.group.HasMembers() && a.group.State != "Stable":
		// Assignments are not shown, or not yet given, during a rebalance.
		return before.Progress != snapshot.Abandoned
	case a.progress.Owners != nil:
		return false
	}
	return a.othersMove() || a.history.wedged && !a.isJob() || a.shouldRun() && a.stoppedWithItsReaders(before)
}

// stoppedWithItsReaders leaves out the topics that a group without members has dropped: they stand still while it commits elsewhere, or always have.
func (a *assessment) stoppedWithItsReaders(before *snapshot.Commit) bool {
	assigned, silent := a.history.members != nil, a.now-a.rhythm.movedAt >= a.window/2
	if a.team.Expect == config.Running {
		return assigned || silent
	}
	return before.Progress != snapshot.Abandoned && (assigned || silent && before.Watched)
}

// othersMove shows that consumers run which assign partitions themselves, and so are no members.
func (a *assessment) othersMove() bool { return a.now-a.history.movedAt < a.window/2 }

// hideTopics drops those of which nothing is left to say. Unless all are to be shown, it also hides the ones that no member is assigned,
// as kafka_exporter does, but keeps our own series on one that has lost its readers.
func (h *groupHistory) hideTopics(g *snapshot.Group, showAll bool) {
	kept, hideUnassigned := g.Topics[:0], !showAll && hasAssignments(g)
	for i := range g.Topics {
		gt := &g.Topics[i]
		unassigned := hideUnassigned && gt.Owners == nil
		if unassigned && h.topics[i].left || gt.NoCommit && len(h.topics[i].uncommitted) == 0 {
			continue
		}
		gt.Withheld = gt.Withheld || unassigned
		kept = append(kept, *gt)
	}
	g.Topics = kept
}
