package canary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// mending words what is wrong with the canary's set-up, with the command that mends it.
type mending struct{ config.Cluster }

func (m mending) missingTopic(brokers []int32) snapshot.Gap {
	factor := min(len(brokers), 3)
	var lists [][]int32
	for _, id := range brokers {
		lists = append(lists, ledBy(id, brokers, factor))
	}
	return snapshot.Gap{
		What: "the canary", Why: "topic " + m.CanaryTopic + " does not exist, and epochwatch never creates one",
		Fix: "create it: " + m.Tool("kafka-topics.sh", "--create", "--topic", m.CanaryTopic, "--replica-assignment", assignment(lists),
			"--config", "retention.ms=3600000", "--config", "segment.ms=3600000"),
	}
}

func (m mending) refused(verb string, err error) snapshot.Gap {
	return snapshot.Gap{
		What: "the canary", Why: fmt.Sprintf("it may not %s topic %s: %v", verb, m.CanaryTopic, err),
		Fix: "grant Write and Read on it: " + m.Tool("kafka-acls.sh", "--add", "--allow-principal", "User:NAME", "--operation", "Write", "--operation", "Read", "--topic", m.CanaryTopic),
	}
}

// leadsNone asks for an election where a broker is the preferred leader of a partition, and otherwise for a new partition.
func (m mending) leadsNone(idle, brokers []int32, partitions []partition) snapshot.Gap {
	var (
		lists    [][]int32
		commands []string
	)
	for _, p := range partitions {
		lists = append(lists, p.Replicas)
	}
	for _, id := range idle {
		if i := slices.IndexFunc(partitions, func(p partition) bool { return slices.Index(p.Replicas, id) == 0 }); i >= 0 {
			commands = append(commands, m.Tool("kafka-leader-election.sh", "--election-type", "PREFERRED", "--topic", m.CanaryTopic, "--partition", emit.ID(partitions[i].Partition)))
		} else if len(partitions) > 0 {
			lists = append(lists, ledBy(id, brokers, len(lists[0])))
		}
	}
	if len(lists) > len(partitions) {
		commands = append(commands, m.Tool("kafka-topics.sh", "--alter", "--topic", m.CanaryTopic, "--partitions", strconv.Itoa(len(lists)), "--replica-assignment", assignment(lists)))
	}
	return snapshot.Gap{
		What: "the canary on some brokers", Why: fmt.Sprintf("no partition of %s is led by broker %s", m.CanaryTopic, words.Numbers(idle)),
		Fix: "give each a partition to lead: " + strings.Join(commands, " && "),
	}
}

// ledBy returns a replica list that begins with a broker and goes on with the next ones.
func ledBy(id int32, brokers []int32, factor int) []int32 {
	at := slices.Index(brokers, id)
	return slices.Concat(brokers[at:], brokers[:at])[:min(factor, len(brokers))]
}

// assignment spells replica lists as kafka-topics.sh takes them: 1:2,2:1.
func assignment(lists [][]int32) string {
	spelled := make([]string, len(lists))
	for i, list := range lists {
		spelled[i] = strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ":")
	}
	return strings.Join(spelled, ",")
}
