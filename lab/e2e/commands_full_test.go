//go:build full

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// runPrintedCommand has a real shell split a command, and gives the words to Kafka's own tool.
func runPrintedCommand(t *testing.T, c *lab.Cluster, command string) string {
	t.Helper()
	split := try(exec.CommandContext(t.Context(), "bash", "-c", `printf '%s\0' `+command).Output())(t)
	words := strings.Split(strings.TrimSuffix(string(split), "\x00"), "\x00")
	output := try(c.Tool(t.Context(), strings.TrimSuffix(strings.TrimPrefix(words[0], "kafka-"), ".sh"), words[1:]...))(t)
	// The tools exit with 0 after many of their failures. The streams tool also calls an empty group an error, and then describes it.
	emptyGroup := regexp.MustCompile(`(?m)^Error: Streams group '.*' has no active members\.$`)
	if regexp.MustCompile(`(?m)^Error|Exception|deprecated`).MatchString(emptyGroup.ReplaceAllString(output, "")) {
		t.Errorf("%s complains:\n%s", command, output)
	}
	return output
}

// runbookCommands returns each Kafka command of the runbooks once.
func runbookCommands(t *testing.T) []string {
	t.Helper()
	commands, quoted := map[string]bool{}, regexp.MustCompile("`(kafka-[a-z-]+\\.sh\\s[^`]+)`")
	for _, file := range try(filepath.Glob("../../alerts/*/*.md"))(t) {
		for _, match := range quoted.FindAllStringSubmatch(string(try(os.ReadFile(file))(t)), -1) {
			commands[strings.Join(strings.Fields(match[1]), " ")] = true
		}
	}
	if len(commands) == 0 {
		t.Fatal("the runbooks hold no command")
	}
	return slices.Sorted(maps.Keys(commands))
}

func TestCommandsOfTheRunbooks(t *testing.T) {
	c := singleNode(t)
	node, placeholder := c.Node(1), regexp.MustCompile(`\b[A-Z][A-Z_]*\b(:PORT)?`)
	for _, command := range runbookCommands(t) {
		t.Run(command, func(t *testing.T) {
			// Some commands change or delete what they name.
			topic, group := newTopic(t, c), uniqueName("group")
			must(t, c.Produce(t.Context(), topic, 0, 10))
			must(t, c.Commit(t.Context(), group, topic, 0, 7, -1))
			values := map[string]string{
				"BROKER": node.Addr, "HEALTHY_BROKER": node.Addr, "CONTROLLER:PORT": node.Listener("CONTROLLER"), "ID": "1",
				"GROUP": group, "TOPIC": topic, "PARTITION": "0", "N": "0", "OFFSET": "3", "MILLISECONDS": "86400000", "UNCLEAN": "UNCLEAN",
			}
			if strings.HasPrefix(command, "kafka-transactions.sh") {
				values["TRANSACTIONAL_ID"], values["LAST_STABLE_OFFSET"] = try(c.OpenTransaction(t.Context(), topic, 0, 1))(t).ID, "10"
			}
			runPrintedCommand(t, c, placeholder.ReplaceAllStringFunc(command, func(name string) string {
				if values[name] == "" {
					t.Fatalf("the test has no value for %s", name)
				}
				return values[name]
			}))
		})
	}
}

func TestCommandsOfFindingsSuitTheGroupsType(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	// The first share consumer creates a topic that takes three live brokers.
	first := lab.JavaConsumerOptions{Group: uniqueName("first"), Topic: newTopic(t, c), Protocol: lab.Share}
	must(t, c.Produce(ctx, first.Topic, 0, 1))
	consumer := try(c.StartJavaConsumer(ctx, first))(t)
	watch(t, c).waitValue(0, "kafka_consumergroup_lag_sum", "consumergroup", first.Group)
	must(t, consumer.Close(ctx))

	type reader struct {
		group string
		d     *daemon
	}
	topic, readers := uniqueName("cut"), map[lab.Protocol]reader{}
	for _, protocol := range []lab.Protocol{lab.Consumer, lab.Share, lab.Streams} {
		group := groupCoordinatedBy(t, c, 1)
		readers[protocol] = reader{group, watch(t, c, "--group.filter=^"+group+"$", "--topic.filter=^"+topic+"$", "--group.stall-after=2s")}
	}
	must(t, c.Truncate(ctx, lab.Truncation{Topic: topic, Keep: 10, Lose: 15, Regrow: 50, BeforeLoss: func() {
		for protocol, r := range readers {
			consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: r.group, Topic: topic, Protocol: protocol}))(t)
			r.d.waitValue(0, "kafka_consumergroup_lag_sum")
			must(t, consumer.Close(ctx))
			r.d.waitMembers(0, r.group)
		}
	}}))

	for protocol, r := range readers {
		t.Run(string(protocol), func(t *testing.T) {
			d := r.d.in(t)
			describe := awaitVerdict(t, d, "CommitsStandingStill", "no_members", r.group).Command
			expectPhrases(t, runPrintedCommand(t, c, describe), "GROUP", r.group)
			reset := awaitVerdict(t, d, "KafkaLogTruncated", "log_truncated", r.group).Command
			if preview := runPrintedCommand(t, c, reset); !regexp.MustCompile(r.group + `\s+` + topic + `\s+0\s+10\b`).MatchString(preview) {
				t.Errorf("%s\ndoes not preview a reset to 10:\n%s", reset, preview)
			}
			runPrintedCommand(t, c, strings.Replace(reset, "--dry-run", "--execute", 1))
			eventually(t, "the finding to drop the group", func() error {
				if named := awaitVerdict(t, d, "KafkaLogTruncated", "log_truncated").Affected.Groups; len(named) > 0 {
					return fmt.Errorf("it names %q", named)
				}
				return nil
			})
		})
	}
}
