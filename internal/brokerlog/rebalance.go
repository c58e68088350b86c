package brokerlog

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	// mostUnfinished bounds the groups whose rebalance is under way.
	mostUnfinished = 10_000
	longestReason  = 300
)

// Rebalance is the coordinator's account of one rebalance.
type Rebalance struct {
	Group string
	// Trigger is the id of the member that caused it, if one is named.
	Trigger string
	// Reason is Kafka's, with the member's id left out. ClientReason is the member's own, where its library gives one.
	Reason, ClientReason string
	// Took is known for the classic protocol alone. The others have no moment at which all wait.
	Took opt.Value[time.Duration]
	// Dropped holds the first few members that were expelled while it lasted, of DroppedCount.
	Dropped      []string
	DroppedCount int

	began time.Time
}

// triggerPattern finds the first classic member id in a reason.
var triggerPattern = regexp.MustCompile(`(?s)(?:[Mm]ember:? |Leader |for \(|Removing (?:\[|\w*Set\())(.*?` + uuid + `)`)

// ClientOf returns the client id in a classic member's id. Other ids hold none.
func ClientOf(member string) (id string, found bool) {
	const tail = len("-0b6f6c1e-7d0a-4c55-9f3e-1a2b3c4d5e6f")
	if !classicMember.MatchString(member) {
		return "", false
	}
	return member[:len(member)-tail], true
}

var classicMember = regexp.MustCompile(`-` + uuid + `$`)

// cause returns the member that a reason names, and the reason without its id.
func cause(reason string) (member, short string) {
	if m := triggerPattern.FindStringSubmatch(reason); m != nil {
		member, reason = m[1], strings.Replace(reason, m[1], "…", 1)
	}
	return member, clip(reason)
}

// clip drops what closes the reason's brackets, and whatever the layout puts after that.
func clip(reason string) string {
	depth := 0
	for i, r := range reason {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth == 0, r == '\n', r == '\r':
			return clip(reason[:i])
		case r == ')':
			depth--
		}
	}
	reason = loggerName.ReplaceAllString(reason, "")
	return strings.Clone(strings.TrimRight(reason[:min(len(reason), longestReason)], ". "))
}

var loggerName = regexp.MustCompile(` \((?:org\.apache\.)?kafka\.[\w.$]+\).*`)

// story follows the rebalances of every group from line to line.
type story struct {
	unfinished map[string]*Rebalance
	// lastLeave is the latest that gave a reason. The new coordinator leaves that out of the rebalance's own line, which comes next.
	lastLeave entry
}

// tell returns a rebalance when the entry completes one.
func (s *story) tell(e entry) (r Rebalance, complete bool) {
	open := s.unfinished[e.group]
	switch {
	case e.event == preparing:
		if s.unfinished == nil || len(s.unfinished) >= mostUnfinished {
			s.unfinished = map[string]*Rebalance{}
		}
		if s.lastLeave.group == e.group && s.lastLeave.member == e.member {
			e.clientReason = cmp.Or(e.clientReason, s.lastLeave.clientReason)
		}
		s.unfinished[e.group] = &Rebalance{Group: e.group, Trigger: e.member, Reason: e.why, ClientReason: e.clientReason, began: e.stamps.logged}
	case e.event == settled && open != nil:
		delete(s.unfinished, e.group)
		took := e.stamps.logged.Sub(open.began)
		open.Took = opt.Value[time.Duration]{V: took, Known: !open.began.IsZero() && took >= 0}
		return *open, true
	case e.why != "":
		return Rebalance{Group: e.group, Trigger: e.member, Reason: e.why}, true
	case e.event != removed:
	case e.reason == snapshot.Left || e.reason == snapshot.PollTimeout:
		s.lastLeave = e
	case open != nil:
		if open.DroppedCount++; len(open.Dropped) < words.Shown {
			open.Dropped = append(open.Dropped, e.member)
		}
	}
	return r, false
}
