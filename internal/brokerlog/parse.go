package brokerlog

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// entry is what one line says about one member.
type entry struct {
	group, member string
	event         event
	reason        snapshot.Reason
	// why is Kafka's reason where the line says that a rebalance begins, and clientReason the member's own.
	why, clientReason string
	stamps            stamps
	// replayed marks a line from before the start. It is kept to know it again, as when a shipper reconnects.
	replayed bool
}

type event uint8

const (
	removed event = iota
	// suspended is a static KIP-848 member that has left, and whose place is kept until its session expires.
	suspended
	// resumed is a static member that has taken its own place back.
	resumed
	// The rest remove nobody. A classic rebalance lasts from preparing to settled; in the other protocols, changed is all that is logged.
	preparing
	settled
	changed
)

// wording is one message of the coordinator. Its pattern names the group, and a member or a list of members.
type wording struct {
	pattern *regexp.Regexp
	event   event
	reason  snapshot.Reason
	// why is set where the message itself is the reason for a rebalance.
	why string
}

const (
	uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	// A classic member id is a client id, which can be any text, and a UUID. Trying that first finds its true end.
	member = `(?P<member>.*?` + uuid + `|.+?)`
	// members is the start of a Java or Scala set.
	members = `(?:\[|\w*Set\()(?P<members>.*)`
	// tagged is how the new coordinator begins most messages.
	tagged   = `\[Group(?:Id)? (?P<group>.*?)\](?:\[MemberId .*?\])? `
	subject  = tagged + `(?:(?:Dynamic|Static|Streams) )?[Mm]ember (?P<member>.+?)(?: with instance id .*?)? `
	explicit = "through explicit `LeaveGroup`"
)

// The first match wins. A classic departure also appears as the reason of a rebalance, which is no second
// departure. Pending members are ignored too: they were given an id, but never joined.
var wordings = []wording{
	says(removed, snapshot.SessionTimeout, `Member `+member+` in group (?P<group>.*) has failed, removing it from the group`),
	says(removed, snapshot.SessionTimeout, subject+`fenced from the group because (?:the member|its) session expired`).because("the member's session expired"),
	says(removed, snapshot.RebalanceTimeout, subject+`fenced from the group because (?:it|the (?:classic )?member) failed to (?:transition|join|sync)`).
		because("the member did not finish a rebalance in time"),
	says(removed, snapshot.RebalanceTimeout, `Group (?P<group>.*?) removed dynamic members who haven't joined: `+members),
	// The only line at INFO about members that never sent SyncGroup.
	says(removed, snapshot.RebalanceTimeout, `Preparing to rebalance group (?P<group>.*?) in state \w+ with old generation \d+ `+
		`(?:\(\S+\) )?\(reason: Removing `+members+` on pending sync request expiration`),
	says(suspended, snapshot.Left, subject+`temporarily left the \w+ group`),
	says(removed, snapshot.Left, subject+`left the \w+ group`).because("the member left"),
	says(removed, snapshot.Left, subject+`has left group `+explicit),
	says(removed, snapshot.Left, `Member MemberMetadata\(memberId=`+member+`, groupInstanceId=.*?\) has left group (?P<group>.*) `+explicit),
	says(removed, snapshot.Left, `Member(?:\[group\.instance\.id .*?, member\.id)? `+member+`\]? in group (?P<group>.*) has left, removing it from the group`),
	// Outside the classic protocol a static member can only be replaced after it has left.
	says(removed, snapshot.Left, tagged+`Static member with instance id .*? re-joins the \w+ group using the (?:consumer|streams) protocol\. `+
		`Created a new member (?P<successor>.+?) to replace the existing member (?P<member>[\w-]+)`),

	says(changed, "", subject+`joins the \w+ group using`).because("the member joined"),
	says(changed, "", `\[GroupId (?P<group>.*?)\]\[MemberId (?P<member>[\w-]+)\] Member joins the streams group`).because("the member joined"),
	says(settled, "", `Stabilized group (?P<group>.*) generation \d+ `),
	says(settled, "", `Group (?P<group>.*) with generation \d+ is now empty`),
}

var preparingPattern = regexp.MustCompile(`^(?s:Preparing to rebalance group (.*?) in state \w+ with old generation \d+ (?:\(\S+\) )?\(reason: (.*))`)

func (w wording) because(why string) wording {
	w.why = why
	return w
}

func says(e event, reason snapshot.Reason, pattern string) wording {
	return wording{regexp.MustCompile(`^(?s:` + pattern + `)`), e, reason, ""}
}

// keywords spare nearly every line the regular expressions. No JSON encoder escapes them.
// Each begins at a rare letter, since a search stops wherever its first byte stands.
var keywords = []string{"ft ", "ft, ", "failed, ", "fenced from ", "ved dynamic ", "Preparing to ", "joins the ", "Stabilized ", "w empty"}

// Departures returns those that one line, in any layout, reports by itself.
func Departures(line string) []Departure {
	departures, _ := newLedger().settle(parseLine([]byte(line)))
	return departures
}

// parseLine returns what a log line, in any layout, says about members.
func parseLine(line []byte) []entry {
	if !slices.ContainsFunc(keywords, func(word string) bool { return bytes.Contains(line, []byte(word)) }) {
		return nil
	}
	message, stamps := unwrap(string(line))
	// The client writes its reason, so nothing in there may pass for the broker's words.
	message, clientReason, _ := strings.Cut(message, "; client reason: ")
	entries := parseMessage(message, clip(clientReason), stamps)
	if m := preparingPattern.FindStringSubmatch(message); m != nil {
		member, why := cause(m[2])
		entries = append(entries, entry{group: strings.Clone(m[1]), event: preparing, why: why, clientReason: clip(clientReason), stamps: stamps}.forEach([]string{member})...)
	}
	return entries
}

func parseMessage(message, clientReason string, stamps stamps) []entry {
	for _, w := range wordings {
		match := w.pattern.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		field := func(name string) string {
			if i := w.pattern.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		e := entry{group: strings.Clone(field("group")), event: w.event, reason: w.reason, why: w.why, clientReason: clientReason, stamps: stamps}
		// A consumer's reason begins with "consumer", and a Connect worker's with "worker".
		if e.reason == snapshot.Left && strings.Contains(clientReason, "poll timeout has expired") {
			e.reason = snapshot.PollTimeout
		}
		ids := splitMembers(field("members"))
		if id := field("member"); id != "" || w.event == settled {
			ids = []string{id}
			if id != "" && id == field("successor") {
				e.event = resumed
			}
		}
		return e.forEach(ids)
	}
	return nil
}

func (e entry) forEach(members []string) (entries []entry) {
	const maxID = math.MaxInt16 // the protocol's longest string
	for _, id := range members {
		if len(id) <= maxID && len(e.group) <= maxID {
			e.member = strings.Clone(id)
			entries = append(entries, e)
		}
	}
	return entries
}

// nextMember matches a KIP-848 id or a classic one, and what ends it.
var nextMember = regexp.MustCompile(`^(?s:([\w-]{22}|.*?` + uuid + `)(, |[\])]))`)

func splitMembers(list string) (ids []string) {
	for {
		match := nextMember.FindStringSubmatch(list)
		if match == nil {
			return ids
		}
		ids = append(ids, match[1])
		if match[2] != ", " {
			return ids
		}
		list = list[len(match[0]):]
	}
}
