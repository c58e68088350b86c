package requestlog

import (
	"strings"
	"time"
	"unicode"
)

// Counts is what some clients did with fetch sessions. Its JSON names are a public promise.
type Counts struct {
	Fetches int `json:"fetches"`
	Asked   int `json:"asked"`
	Granted int `json:"granted"`
	Refused int `json:"refused"`
	// Reused counts the fetches within a session, after its first.
	Reused int `json:"reused"`
	Closed int `json:"closed"`
	// Evicted counts FETCH_SESSION_ID_NOT_FOUND, and InvalidEpochs INVALID_FETCH_SESSION_EPOCH.
	Evicted       int `json:"evicted"`
	InvalidEpochs int `json:"invalid_epochs"`
	// Abandoned counts the sessions that were granted, served a few fetches at most, and then went unused without being closed.
	Abandoned int `json:"abandoned"`
}

func (c Counts) plus(other Counts) Counts {
	return Counts{
		c.Fetches + other.Fetches, c.Asked + other.Asked, c.Granted + other.Granted, c.Refused + other.Refused, c.Reused + other.Reused,
		c.Closed + other.Closed, c.Evicted + other.Evicted, c.InvalidEpochs + other.InvalidEpochs, c.Abandoned + other.Abandoned,
	}
}

// Origin is what an application's clients have in common besides the form of their ids.
type Origin struct{ Host, Principal, Software string }

// appKey tells applications apart. Innocent clients often share a culprit's host, principal and library, but seldom the form of its ids.
type appKey struct {
	Origin
	pattern string
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// idPattern blanks the parts of a client id that are made up for each client: counters, UUIDs and the like.
func idPattern(id string) string {
	var kept []string
	for _, word := range strings.FieldsFunc(id, isSeparator) {
		stem := strings.TrimRight(word, "0123456789")
		hex := len(word) >= 4 && strings.Trim(word, "0123456789abcdefABCDEF") == ""
		if stem != "" && !hex && !strings.ContainsAny(stem, "0123456789") {
			kept = append(kept, stem)
		}
	}
	return strings.Join(kept, "-")
}

// pooled is the key for ids that are random in a way which idPattern cannot see. It keeps the first word, unless that is all.
func (k appKey) pooled() appKey {
	first, _, several := strings.Cut(k.pattern, "-")
	if !several {
		first = ""
	}
	return appKey{k.Origin, first}
}

// conduct splits an application's connections, so that a culprit is not hidden among look-alikes, nor they blamed for it.
type conduct uint8

const (
	lasting conduct = iota
	brief
	outOfSequence
	following
	conducts
)

// againAndAgain is how often one connection must be out of sequence to stand out.
const againAndAgain = 3

func (c *connection) conduct() conduct {
	switch {
	case c.follower:
		return following
	case c.InvalidEpochs >= againAndAgain:
		return outOfSequence
	case c.last-c.first < leastSilence:
		return brief
	}
	return lasting
}

type application struct {
	shares [conducts]share
	// patience is the longest that one of its connections has waited, or may wait, between two fetches.
	patience time.Duration
}

// share is the sum of some connections.
type share struct {
	Counts
	connections int
	// kept counts the sessions that were put to use.
	kept int
	// id is what the client ids begin with, and various says that they differ after it.
	id      string
	various bool
}

func (c *connection) share() share { return share{Counts: c.Counts, connections: 1, id: c.clientID} }

func (s *share) add(other share) {
	s.Counts = s.plus(other.Counts)
	switch {
	case s.connections == 0:
		s.id, s.various = other.id, other.various
	case other.connections > 0:
		same := 0
		for same < min(len(s.id), len(other.id)) && s.id[same] == other.id[same] {
			same++
		}
		s.id, s.various = s.id[:same], s.various || other.various || s.id != other.id
	}
	s.connections, s.kept = s.connections+other.connections, s.kept+other.kept
}

// clientID is the id, or what the ids begin with and a star.
func (s *share) clientID() string {
	if !s.various {
		return s.id
	}
	return strings.ToValidUTF8(strings.TrimRight(s.id, "0123456789"), "") + "*"
}

// leaks needs most of the sessions whose fate is known: healthy clients too are killed now and then.
func (s *share) leaks() bool {
	const least = 3
	return s.Abandoned >= least && s.Abandoned >= 2*(s.kept+s.Closed+s.Evicted)
}

// misuses spares a fleet in which a network fault has put many clients out of sequence once.
func (s *share) misuses(c conduct) bool {
	const least = 5
	return s.InvalidEpochs >= least && (c == outOfSequence || c == brief && s.InvalidEpochs*10 >= s.Fetches)
}

// onlyTakes is true of clients that show nothing in their own favour.
func (s *share) onlyTakes() bool { return s.kept+s.Closed+s.Evicted == 0 }
