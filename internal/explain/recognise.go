package explain

import (
	"bytes"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// reading is what one line says.
type reading struct {
	trouble
	subject subject
	// cause is the part of a long line that was recognised, where the line's sample would not show it.
	cause []byte
}

// recogniser classifies lines wherever in them the message starts, so any logger's prefix will do.
type recogniser struct {
	phrases *finder
	codes   codeReader
	names   *nameReader
}

func newRecogniser() *recogniser {
	return &recogniser{phrases: newFinder(wordings()), codes: newCodeReader(), names: newNameReader()}
}

// recognise reads a line. If it is part of a stack trace, head is the line that the trace belongs to, which may name the subject.
func (r *recogniser) recognise(line, head []byte) (reading, bool) {
	matches := r.phrases.find(line)
	if len(matches) == 0 && !hasPythonCode(line) {
		return reading{}, false
	}
	var found reading
	var ok bool
	if m, matched := best(line, matches); !matched || m.kind == coded {
		if found.kind, ok = r.codes.read(line, matched); !ok {
			return reading{}, false
		}
	} else if m.kind == departure {
		found.kind, found.subject.group, ok = departed(line)
	}
	text := plainText(line)
	if !ok {
		if len(text) != len(line) {
			matches = r.phrases.find(text)
		}
		m, matched := best(text, slices.DeleteFunc(matches, func(m match) bool { return m.kind == departure || m.kind == coded }))
		if !matched {
			return reading{}, false
		}
		if found.kind = m.kind; m.end > longestSample {
			found.cause = around(text, m.start)
		}
	}
	return r.complete(found, text, head)
}

// complete adds who wrote the line and what it names, and corrects the kind by them.
func (r *recogniser) complete(found reading, line, head []byte) (reading, bool) {
	text := string(line)
	if len(head) > 0 {
		text += "\n" + string(plainText(head))
	}
	// Only a follower logs its older epoch in these words, so the prefix may be missing.
	follower := found.kind == followerTruncated || containsAny(text, "ReplicaFetcher", "ReplicaAlterLogDirs", ") than the current leader")
	switch {
	case follower && found.kind.scope() == ofOffsets:
		found.kind = followerTruncated
	case found.kind == pollTimeout && containsAny(text, "orker poll timeout", "[Worker clientId="):
		// Older workers log the consumer's words.
		found.kind = workerPollTimeout
	}
	found.follower = follower && followerMeaning(found.kind).title != ""
	found.subject = r.names.subject(found.trouble, text, found.subject.group)
	if found.kind == topicIDChanged {
		switch found.subject.oldID {
		case "":
			found.kind = topicIDCutOff
			return found, strings.Contains(text, "last seen epoch") // the other wordings are Kafka's only with Kafka's ids
		case "null":
			found.kind = topicIDFromNull
		}
	}
	return found, true
}

// departed recognises the coordinator's own lines.
func departed(line []byte) (k kind, group string, ok bool) {
	departures := brokerlog.Departures(string(line))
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

// around returns the line or JSON value that holds text[i], starting near enough for a sample to show it.
func around(text []byte, i int) []byte {
	start := max(bytes.LastIndexAny(text[:i], "\n\"")+1, i-longestSample/2)
	part, _, _ := bytes.Cut(text[start:], []byte("\n"))
	return part
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
