package diagnose

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// groupTool is Kafka's tool for one type of group. Each rejects the other types.
type groupTool struct {
	name, topicFlag string
	// resetCaveat follows advice to reset offsets.
	resetCaveat string
}

func (e *exam) groupTool(id string) groupTool {
	switch g := e.c.Group(id); {
	case g != nil && g.Type == snapshot.Share:
		return groupTool{"kafka-share-groups.sh", "--topic", " It is written for Kafka 4.4's tool; an older one may offer fewer ways to reset."}
	case g != nil && g.Type == snapshot.Streams:
		return groupTool{"kafka-streams-groups.sh", "--input-topic", " The tool's help warns that --execute also deletes the group's internal topics."}
	}
	return groupTool{"kafka-consumer-groups.sh", "--topic", ""}
}

func (e *exam) describeCommand(id string, view ...string) string {
	return e.tool(e.groupTool(id).name, append([]string{"--describe", "--group", id}, view...)...)
}

func (e *exam) describeGroup(id string) string {
	// The streams tool lists only the partitions that a member holds, so for an empty group it would print nothing.
	if g := e.c.Group(id); g != nil && g.Type == snapshot.Streams && len(g.Members) == 0 {
		return e.describeCommand(id, "--state")
	}
	return e.describeCommand(id)
}

// previewReset gives a finding the dry run of a reset. Call it once the action is set.
func (e *exam) previewReset(f *api.Finding, group, topic string, to ...string) {
	tool := e.groupTool(group)
	f.Command = e.tool(tool.name, slices.Concat([]string{"--group", group, tool.topicFlag, topic, "--reset-offsets"}, to, []string{"--dry-run"})...)
	f.Action += tool.resetCaveat
}
