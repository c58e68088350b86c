package explain

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// subject is what a line names. It is comparable, so that repeats can be grouped.
type subject struct {
	broker, partition int32 // or snapshot.None
	group, topic      string
	oldID, newID      string
}

// wording lists phrases, any of which marks a line as one kind.
type wording struct {
	kind    kind
	phrases []string
}

// wordings are in the order in which they are tried. The phrases are those of the Java client,
// the broker and librdkafka; error names also catch the many clients that print them.
func wordings() []wording {
	return []wording{
		{sessionNotFound, []string{
			"FETCH_SESSION_ID_NOT_FOUND", "FetchSessionIdNotFound", "fetch session ID was not found", "no such session ID found",
		}},
		{invalidSessionEpoch, []string{"INVALID_FETCH_SESSION_EPOCH", "InvalidFetchSessionEpoch", "fetch session epoch is invalid"}},
		{topicIDChanged, []string{"Resetting the last seen epoch"}},
		{truncated, []string{"Truncation detected for partition", "LogTruncationException", "log truncation detected"}},
		{fencedLeaderEpoch, []string{
			"FENCED_LEADER_EPOCH", "FencedLeaderEpoch", "epoch in the request is older than",
			"Leader epoch is older than broker epoch", "has an older epoch (",
		}},
		{unknownLeaderEpoch, []string{
			"UNKNOWN_LEADER_EPOCH", "UnknownLeaderEpoch", "epoch in the request is newer than",
			"Leader epoch is newer than broker epoch", "unknown leader epoch error",
		}},
		{olderMetadata, []string{"Got metadata for an older epoch"}},
		{staleController, []string{
			"STALE_CONTROLLER_EPOCH", "StaleControllerEpoch", "STALE_CTRL_EPOCH", "ControllerMovedException",
			"ontroller moved to another broker", "Latest known controller epoch is", "Controller epoch zkVersion check fails",
		}},
		{pollTimeout, []string{
			"onsumer poll timeout has expired", "between subsequent calls to poll() was longer", "due to expired poll timer",
			"Application maximum poll interval", "Maximum application poll interval", "MAX_POLL_EXCEEDED",
		}},
		{sessionTimeout, []string{
			"Consumer group session timed out", "session timed out without receiving a heartbeat response", "on heartbeat expiration",
			"removed after session timeout expiration",
		}},
		{fencedMemberEpoch, []string{"FENCED_MEMBER_EPOCH", "FencedMemberEpoch", "member epoch is fenced"}},
		{expelled, []string{
			"UNKNOWN_MEMBER_ID", "UnknownMemberId", "coordinator is not aware of this member", "Broker: Unknown member",
			"consumer is not part of an active group", "failed with unknown member ID", "member fenced - rejoining",
		}},
	}
}

// recogniser classifies lines wherever in them the message starts, so any logger's prefix will do.
type recogniser struct {
	wordings                 []wording
	broker, group, partition []*regexp.Regexp
	topicIDs, librdkafkaIDs  *regexp.Regexp
	replay, fencedMember     *regexp.Regexp
}

func newRecogniser() *recogniser {
	const topic = `([a-zA-Z0-9._-]{1,249})`
	return &recogniser{
		wordings: wordings(),
		broker: compile(
			`Node (\d+) (?:was unable|returned)`,
			`group coordinator \(broker (\d+)`,
			`\[(?:Broker|GroupCoordinator) (?:id=)?(\d+)`,
			`leaderId=(\d+)`,
		),
		group: compile(
			`groupId=(.+?)\](?:[ :]|$)`,
			`rebalance group (.+?) in state `,
			`Group \\?"(.+?)\\?"`, // JSON layouts escape the quotes
		),
		partition: compile(
			`[Pp]artitions? \[?`+topic+`-(\d+)\b`,
			topic+` \[(\d+)\]:? `,
		),
		topicIDs:      regexp.MustCompile(`topicId changed from ([\w-]{1,40}) to ([\w-]{1,40})`),
		librdkafkaIDs: regexp.MustCompile(`Topic ` + topic + ` changed id from ([\w+/]{22}) to ([\w+/]{22})`),
		replay:        regexp.MustCompile(`(?:Session error for \d+:|Incremental fetch session \d+) expected epoch`),
		fencedMember:  regexp.MustCompile(`failed for member .* because epoch \d+ is fenced`),
	}
}

func compile(patterns ...string) []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile(pattern)
	}
	return compiled
}

func (r *recogniser) recognise(line string) (kind, subject, bool) {
	k, group, ok := departure(line)
	if !ok {
		if k, ok = r.classify(line); !ok {
			return 0, subject{}, false
		}
		group = firstMatch(r.group, line)[1]
	}
	s := subject{broker: number(firstMatch(r.broker, line)[1]), partition: snapshot.None}
	switch k {
	case sessionNotFound, invalidSessionEpoch, staleController:
	case topicIDChanged:
		s = r.changedTopic(line)
		switch s.oldID {
		case "":
			k = topicIDCutOff
		case "null":
			k = topicIDFromNull
		}
	case fencedLeaderEpoch, unknownLeaderEpoch, olderMetadata, truncated:
		named := firstMatch(r.partition, line)
		s.group, s.topic, s.partition = group, named[1], number(named[2])
	default:
		s.group = group
	}
	return k, s, true
}

// changedTopic returns the topic and its ids, spelt as Kafka's tools spell them.
func (r *recogniser) changedTopic(line string) subject {
	s := subject{broker: snapshot.None, partition: snapshot.None, topic: firstMatch(r.partition, line)[1]}
	if ids := r.topicIDs.FindStringSubmatch(line); ids != nil {
		s.oldID, s.newID = ids[1], ids[2]
	} else if ids := r.librdkafkaIDs.FindStringSubmatch(line); ids != nil {
		// librdkafka writes standard base64, and zeros for no id.
		respell := strings.NewReplacer("AAAAAAAAAAAAAAAAAAAAAA", "null", "+", "-", "/", "_")
		s.topic, s.oldID, s.newID = ids[1], respell.Replace(ids[2]), respell.Replace(ids[3])
	}
	return s
}

// departure recognises the coordinator's own lines.
func departure(line string) (k kind, group string, ok bool) {
	departures := brokerlog.Departures(line)
	if len(departures) == 0 {
		return 0, "", false
	}
	switch d := departures[0]; d.Reason {
	case snapshot.SessionTimeout:
		return sessionTimeout, d.Group, true
	case snapshot.PollTimeout:
		return pollTimeout, d.Group, true
	case snapshot.RebalanceTimeout:
		return rebalanceTimeout, d.Group, true
	case snapshot.Left:
		return memberLeft, d.Group, true
	default:
		return 0, "", false
	}
}

func (r *recogniser) classify(line string) (kind, bool) {
	for _, w := range r.wordings {
		for _, phrase := range w.phrases {
			if strings.Contains(line, phrase) {
				return w.kind, true
			}
		}
	}
	// The substring tests spare most lines of a large log the slower expressions.
	switch {
	case strings.Contains(line, "expected epoch") && r.replay.MatchString(line):
		return invalidSessionEpoch, true
	case strings.Contains(line, "is fenced") && r.fencedMember.MatchString(line):
		return fencedMemberEpoch, true
	case strings.Contains(line, " changed id from ") && r.librdkafkaIDs.MatchString(line):
		return topicIDChanged, true
	}
	return 0, false
}

// firstMatch returns the groups of the first pattern that matches, or empty ones.
func firstMatch(patterns []*regexp.Regexp, line string) [3]string {
	var groups [3]string
	for _, pattern := range patterns {
		if copy(groups[:], pattern.FindStringSubmatch(line)) > 0 {
			break
		}
	}
	return groups
}

func number(digits string) int32 {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return snapshot.None
	}
	return int32(n)
}
