package rule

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

func (e *Evidence) groupTool(id string) groupTool {
	switch g := e.Group(id); {
	case g != nil && g.Type == snapshot.Share:
		return groupTool{"kafka-share-groups.sh", "--topic", " It is written for Kafka 4.4's tool; an older one may offer fewer ways to reset."}
	case g != nil && g.Type == snapshot.Streams:
		return groupTool{"kafka-streams-groups.sh", "--input-topic", " The tool's help warns that --execute also deletes the group's internal topics."}
	}
	return groupTool{"kafka-consumer-groups.sh", "--topic", ""}
}

// GroupTool names Kafka's tool for a group.
func (e *Evidence) GroupTool(id string) string { return e.groupTool(id).name }

// DescribeCommand describes one view of a group.
func (e *Evidence) DescribeCommand(id string, view ...string) string {
	return e.Tool(e.groupTool(id).name, append([]string{"--describe", "--group", id}, view...)...)
}

// DescribeGroup shows a group's commits.
func (e *Evidence) DescribeGroup(id string) string {
	// The streams tool lists only the partitions that a member holds, so for an empty group it would print nothing.
	if g := e.Group(id); g != nil && g.Type == snapshot.Streams && !g.HasMembers() {
		return e.DescribeCommand(id, "--state")
	}
	return e.DescribeCommand(id)
}

// PreviewReset gives a finding the dry run of a reset. Call it once the action is set.
func (e *Evidence) PreviewReset(f *api.Finding, group, topic string, to ...string) {
	tool := e.groupTool(group)
	f.Command = e.Tool(tool.name, slices.Concat([]string{"--group", group, tool.topicFlag, topic, "--reset-offsets"}, to, []string{"--dry-run"})...)
	f.Action += tool.resetCaveat
}

// Tool spells a command of Kafka's own tools against the cluster.
func (e *Evidence) Tool(name string, args ...string) string { return e.Config.Tool(name, args...) }
