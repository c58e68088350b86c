package explain

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// subject is what a line names. It is comparable, so that repeats can be grouped.
type subject struct {
	broker, replica, partition int32 // or snapshot.None; replica is the broker that logged the line as a follower
	group, topic               string
	oldID, newID               string
}

// patterns are tried in order. Each starts with fixed text, which lets the regexp package skip to it.
type patterns []*regexp.Regexp

// nameReader finds the subject in a line.
type nameReader struct {
	broker, replica, leader       patterns
	groupField, groupProse        patterns
	topicPartition, numberedTopic patterns
	topic, partition              patterns
	javaIDs, otherIDs             patterns
}

func newNameReader() *nameReader {
	const (
		topic = `([a-zA-Z0-9._-]+)`
		// is joins a key to its value in JSON, logfmt and what Python, Node.js and franz-go print.
		is     = `["']?(?:=|: ?)`
		value  = `(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;(){}\[\]]+))`
		anyID  = `([\w+/]{22}|[0-9a-f-]{36})`
		broker = `"?(\d+)(?:[^\w.:-]|$)` // not the start of an address
	)
	return &nameReader{
		broker: compile(
			`Node (\d+) (?:was unable|returned)`, ` to node (\d+)`, `group coordinator \(broker (\d+)`,
			`\[(?:Broker|BrokerLifecycleManager|GroupCoordinator) (?:id=)?(\d+)`, `consumer/broker/(\d+)`, `Fencing broker (\d+)`, `broker`+is+broker,
		),
		replica: compile(`replicaId=(\d+)`),
		leader:  compile(`leaderId=(\d+)`, `ReplicaFetcherThread-\d+-(\d+)`, `Node (\d+) (?:was unable|returned)`, ` to node (\d+)`),
		groupField: compile(
			`, groupId=([^=\n]+?)\](?:[ :"\n]|$)`, `rebalance group (.+?) in state `, `\[Group(?:Id)?[ =](.+?)\][ \[]`, `Group "(.+?)"`,
			`roup[._-]?(?:[Ii][Dd]|[Nn]ame)`+is+value, `onsumer[._-]?[Gg]roup`+is+value,
			`"[Gg]roup": ?"([^"\n]+)"`, ` group=`+value, `; group: `+value, `, group: `+value, `consumergroup/([^\s/:]+): `,
		),
		groupProse: compile(
			`for group,? `+value, `in group `+value, `sync group `+value, `of group `+value, `onsumer group `+value,
			`Group (\S+) (?:is rebalancing|lost membership)`, `rebalancing group: (\S+)`,
		),
		topicPartition: compile(
			`artitions?(?::? |=)[\[{]?`+topic+`-(\d+)(?:[^\w.-]|\.?$|\.\W)`, `opic `+topic+`,? (?:partition |\[)(\d+)`, `: `+topic+` \[(\d+)\]: `,
			`^`+topic+` \[(\d+)\]: `, `consuming `+topic+`/(\d+)`, `subscription to `+topic+`/(\d+)`, `consumer/`+topic+`/(\d+) shutting`,
			`offsets: \{`+topic+`-(\d+)=`,
		),
		numberedTopic: compile(`partition (\d+) of ` + topic),
		topic:         compile(`opic` + is + `["']?` + topic),
		partition:     compile(`artition` + is + `"?(\d+)`),
		javaIDs:       compile(`topicId changed from ([\w-]{1,40}) to ([\w-]{1,40})`),
		otherIDs:      compile(`Topic ` + topic + ` (?:changed id|topic_id changed) from ` + anyID + ` to ` + anyID),
	}
}

func compile(sources ...string) patterns {
	compiled := make(patterns, len(sources))
	for i, source := range sources {
		compiled[i] = regexp.MustCompile(source)
	}
	return compiled
}

// first returns what the first pattern that matches has captured, or empty strings.
func (ps patterns) first(text string) (captured [3]string) {
	for _, p := range ps {
		if m := p.FindStringSubmatch(text); m != nil {
			copy(captured[:], m[1:])
			break
		}
	}
	return captured
}

// subject reads only what the trouble is about, so that its repeats fall together. The caller may know the group.
func (r *nameReader) subject(t trouble, text, group string) subject {
	s := subject{broker: snapshot.None, replica: snapshot.None, partition: snapshot.None}
	scope := t.kind.scope()
	switch {
	case scope == ofTopicID:
		s.topic, s.oldID, s.newID = r.changedTopic(text)
		return s
	case t.follower:
		s.replica, s.broker = number(r.replica.first(text)[0]), number(r.leader.first(text)[0])
	default:
		s.broker = number(r.broker.first(text)[0])
	}
	if scope == ofLeaderEpoch || scope == ofOffsets {
		s.topic, s.partition = r.topicAndPartition(text)
	} else if scope != ofGroup {
		return s
	}
	if s.group = group; group == "" && !t.follower && strings.Contains(text, "roup") {
		s.group = r.group(text)
	}
	return s
}

func (r *nameReader) group(text string) string {
	field := r.groupField.first(text)
	switch name := cmp.Or(field[:]...); name {
	case "":
	case "null", "None", "undefined": // a consumer outside any group
		return ""
	default:
		return name
	}
	for _, p := range r.groupProse {
		for _, m := range p.FindAllStringSubmatch(text, 3) {
			if name := strings.TrimRight(cmp.Or(m[1:]...), ".:"); name != "" && !isProse(name) {
				return name
			}
		}
	}
	return ""
}

// isProse knows the words that follow "group" in the clients' sentences where no name does.
func isProse(word string) bool {
	return slices.Contains([]string{
		"already", "and", "as", "assignment", "at", "because", "coordinator", "due", "error", "failed", "finished", "for", "generation", "had", "has",
		"heartbeat", "id", "in", "initial", "instance", "is", "member", "members", "membership", "metadata", "of", "on", "or", "protocol", "rebalance",
		"rebalancing", "request", "response", "session", "since", "state", "that", "to", "using", "was", "while", "will", "with",
	}, word)
}

func (r *nameReader) topicAndPartition(text string) (string, int32) {
	var topic, partition string
	if m := r.topicPartition.first(text); m[0] != "" {
		topic, partition = m[0], m[1]
	} else if m := r.numberedTopic.first(text); m[0] != "" {
		topic, partition = m[1], m[0]
	} else {
		topic, partition = r.topic.first(text)[0], r.partition.first(text)[0]
	}
	if topic == "" {
		return "", snapshot.None
	}
	return topic, number(partition)
}

// changedTopic returns the topic and its ids, spelt as Kafka's tools spell them.
func (r *nameReader) changedTopic(text string) (topic, oldID, newID string) {
	if m := r.otherIDs.first(text); m[0] != "" {
		return m[0], respell(m[1]), respell(m[2])
	}
	ids := r.javaIDs.first(text)
	return r.topicPartition.first(text)[0], ids[0], ids[1]
}

// respell takes kafka-python's UUID, or librdkafka's standard base64 with its zeros for no id.
func respell(id string) string {
	if raw, err := hex.DecodeString(strings.ReplaceAll(id, "-", "")); err == nil && len(raw) == len(snapshot.TopicID{}) {
		return snapshot.TopicID(raw).String()
	}
	if strings.Trim(id, "A") == "" {
		return "null"
	}
	return strings.ReplaceAll(strings.ReplaceAll(id, "+", "-"), "/", "_")
}

func number(digits string) int32 {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return snapshot.None
	}
	return int32(n)
}
