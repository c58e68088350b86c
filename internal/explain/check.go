package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/alerts/sessions"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// checker compares what lines name with a cluster as it is now.
type checker struct {
	cluster *snapshot.Cluster
	report  api.Report
}

const shownFindings = 3

// check returns facts about the subjects, then the findings that bear on them.
func (c *checker) check(what trouble, subjects []subject) []string {
	var facts []string
	for _, s := range subjects {
		for _, fact := range c.facts(what, s) {
			if !slices.Contains(facts, fact) {
				facts = append(facts, fact)
			}
		}
	}
	shown := 0
	for i := range c.report.Findings {
		f := &c.report.Findings[i]
		if shown < shownFindings && slices.ContainsFunc(subjects, func(s subject) bool { return bears(f, what.kind, s) }) {
			shown++
			facts = append(facts, fmt.Sprintf("%s %s: %s. %s %s", strings.ToUpper(string(f.Severity)), f.Name, f.Summary, f.Verdict, f.Action))
		}
	}
	return facts
}

func (c *checker) facts(what trouble, s subject) []string {
	switch what.kind.scope() {
	case ofFetchSession:
		if what.kind == fetchUnanswered {
			return []string{c.broker(s.broker)}
		}
		return c.sessionCaches(s.broker)
	case ofTopicID:
		return c.topicID(s)
	case ofLeaderEpoch:
		return append(c.partition(s), c.agreement(what.follower))
	case ofOffsets:
		return c.partition(s)
	case ofController:
		return []string{c.controller()}
	case ofBroker:
		return []string{c.broker(s.broker)}
	default:
		return []string{c.group(s.group)}
	}
}

// bears reports whether a finding is about the same trouble as a line.
func bears(f *api.Finding, k kind, s subject) bool {
	switch scope := k.scope(); {
	case scope == ofBroker, k == fetchUnanswered:
		return slices.Contains(f.Affected.Brokers, s.broker)
	case scope == ofFetchSession:
		return strings.Contains(f.Name, "FetchSession") && (s.broker == snapshot.None || slices.Contains(f.Affected.Brokers, s.broker))
	case scope == ofController:
		return strings.Contains(f.Name, "Controller")
	case f.Cause == api.StaleBroker && (scope == ofLeaderEpoch || k == topicIDAlternates):
		return true
	}
	return s.group != "" && slices.Contains(f.Affected.Groups, s.group) || s.topic != "" && slices.Contains(f.Affected.Topics, s.topic)
}

func (c *checker) broker(id int32) string {
	switch b := c.cluster.Broker(id); {
	case id == snapshot.None:
		return "The line names no broker to check. epochwatch diagnose looks at all of them."
	case b == nil:
		return fmt.Sprintf("This cluster has no broker %d: it is down, or the line comes from another cluster.", id)
	case !b.Up:
		return fmt.Sprintf("Broker %d does not answer: %s.", id, words.Inert(b.Problem))
	default:
		return fmt.Sprintf("Broker %d is up.", id)
	}
}

func (c *checker) sessionCaches(id int32) []string {
	if id != snapshot.None && c.cluster.Broker(id) == nil {
		return []string{c.broker(id)}
	}
	var facts []string
	for i := range c.cluster.Brokers {
		b := &c.cluster.Brokers[i]
		if b.ControllerOnly || id != snapshot.None && b.ID != id || len(facts) >= shownSubjects {
			continue
		}
		switch {
		case !b.Up:
			facts = append(facts, c.broker(b.ID))
		case b.MBeans == nil:
			facts = append(facts, fmt.Sprintf("Broker %d is up. Its session cache cannot be seen without a working --broker.metrics.", b.ID))
		default:
			facts = append(facts, fmt.Sprintf("Broker %d is up. %s", b.ID, strings.Join(sessions.CacheFacts(c.cluster, b), " ")))
		}
	}
	return facts
}

func missingTopic(name string) []string {
	if name == "" {
		return []string{"The line names no topic to check."}
	}
	return []string{"Topic " + name + " is not visible: it was deleted, a filter or an ACL hides it, or the line comes from another cluster."}
}

func (c *checker) topicID(s subject) []string {
	t := c.cluster.Topic(s.topic)
	if t == nil {
		return missingTopic(s.topic)
	}
	if t.ID == (snapshot.TopicID{}) {
		return []string{"This cluster has no topic ids, so the line cannot be checked against it."}
	}
	fact := fmt.Sprintf("Topic %s has id %s", t.Name, t.ID)
	switch id := t.ID.String(); {
	case s.newID == "":
		fact += "."
	case id == s.newID && s.oldID == "null":
		fact += ", as the line says, so it has not been re-created since. Kafka keeps no history of ids: an earlier re-creation cannot be seen."
	case id == s.newID:
		fact += ", the line's new id: the client is up to date, and the old id was an earlier topic of that name or another cluster's."
	case id == s.oldID:
		fact += ", the line's old id: the client was talking to another cluster, or to a stale broker."
	default:
		fact += ", which is not in the line: it has been re-created since, or the line comes from another cluster."
	}
	return []string{fact, c.readersPastEnd(t)}
}

func (c *checker) readersPastEnd(t *snapshot.Topic) string {
	groups := c.cluster.GroupsPastEnd(t.Name)
	if len(groups) == 0 {
		return "No commit was seen beyond the end of " + t.Name + "."
	}
	return fmt.Sprintf("These groups hold old offsets, beyond the end of %s: %s.", t.Name, words.Names(groups))
}

func (c *checker) partition(s subject) []string {
	t := c.cluster.Topic(s.topic)
	if t == nil {
		return missingTopic(s.topic)
	}
	if s.partition == snapshot.None {
		return []string{"The line names no partition of " + t.Name + " to check."}
	}
	if int(s.partition) >= len(t.Partitions) {
		return []string{fmt.Sprintf("Topic %s has no partition %d: it was re-created, or the line comes from another cluster.", t.Name, s.partition)}
	}
	p := t.Partitions[s.partition]
	if p.Leader == snapshot.None {
		return []string{fmt.Sprintf("Partition %s-%d has no leader.", t.Name, s.partition)}
	}
	fact := fmt.Sprintf("Partition %s-%d is led by broker %d", t.Name, s.partition, p.Leader)
	if p.Epoch != snapshot.None {
		fact += fmt.Sprintf(" at leader epoch %d", p.Epoch)
	}
	if p.End != snapshot.None {
		fact += fmt.Sprintf(" and ends at offset %d", p.End)
	}
	return []string{fact + "."}
}

func (c *checker) agreement(follower bool) string {
	compared := 0
	for i := range c.cluster.Brokers {
		b := &c.cluster.Brokers[i]
		if b.StalePartitions.V > 0 {
			return fmt.Sprintf("Broker %d has a stale leader epoch on %s.", b.ID, words.Count(b.StalePartitions.V, "partition"))
		}
		if b.StalePartitions.Known {
			compared++
		}
	}
	if compared == 0 {
		return "The brokers' leader epochs could not be compared."
	}
	fact := fmt.Sprintf("No stale leader epoch on the %s compared.", words.Count(compared, "broker"))
	if follower {
		return fact
	}
	return fact + " If the line keeps coming, restart the client."
}

func (c *checker) controller() string {
	controller := c.cluster.Controller
	fact := "The controller could not be seen."
	switch {
	case controller.Elected.Known && !controller.Elected.V:
		fact = "There is no active controller."
	case controller.ID.Known && controller.Epoch.Known:
		fact = fmt.Sprintf("The controller is node %d, at epoch %d.", controller.ID.V, controller.Epoch.V)
	case controller.ID.Known:
		fact = fmt.Sprintf("The controller is node %d.", controller.ID.V)
	}
	if controller.Mode == snapshot.KRaft {
		fact += " This cluster runs KRaft, so the line is from before its migration or from another cluster."
	}
	return fact
}

func (c *checker) group(id string) string {
	if id == "" {
		return "The line names no group to check. epochwatch diagnose looks at all of them."
	}
	g := c.cluster.Group(id)
	if g == nil {
		return "Group " + words.Name(id) + " is not visible: it was deleted, its coordinator is down, " +
			"a filter or an ACL hides it, or the line comes from another cluster."
	}
	fact := fmt.Sprintf("Group %s is %s with %s, on coordinator %d.",
		words.Name(id), words.Inert(g.State), g.MembersInWords(), g.Coordinator)
	if timeout, known := g.SessionTimeout.Get(); known {
		fact += fmt.Sprintf(" Its session timeout is %s.", timeout.Round(time.Millisecond))
	}
	if lag, known := g.Lag().Get(); known {
		fact += fmt.Sprintf(" It is %s behind.", words.Count(lag, "offset"))
	}
	return fact
}
