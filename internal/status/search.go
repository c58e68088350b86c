package status

import (
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// search looks for whatever a log line, an alert or the page itself may have given the reader.
type search struct {
	text string
	// topic and partition are set if the text can be read as a partition, such as events-0.
	topic     string
	partition int32
}

func newSearch(text string) search {
	text = strings.TrimSpace(text)
	if unquoted, err := strconv.Unquote(text); err == nil { // as prose quotes an unusual id
		text = words.Inert(unquoted)
	}
	s := search{text: strings.ToLower(text)}
	if at := strings.LastIndexByte(s.text, '-'); at > 0 {
		if number, err := strconv.ParseUint(s.text[at+1:], 10, 31); err == nil {
			s.topic, s.partition = s.text[:at], int32(number)
		}
	}
	return s
}

func (s search) in(name string) bool {
	return strings.Contains(strings.ToLower(name), s.text) || !words.Printable(name) && strings.Contains(strings.ToLower(words.Inert(name)), s.text)
}

func (s search) findsTopic(name string, partitions int) bool {
	return s.text == "" || s.in(name) || strings.EqualFold(name, s.topic) && int(s.partition) < partitions
}

func (s search) findsGroup(g *rankedGroup) bool {
	if s.text == "" || s.in(g.ID) || slices.ContainsFunc(g.in.departed()[g.ID], s.findsMember) {
		return true
	}
	for i := range g.Members {
		if s.findsMember(&g.Members[i]) {
			return true
		}
	}
	return slices.ContainsFunc(g.Topics, func(t snapshot.GroupTopic) bool { return s.findsTopic(t.Topic.Name, len(t.Commits)) })
}

func (s search) findsMember(m *snapshot.Member) bool {
	return s.in(m.ClientID) || s.in(m.Host) || s.in(m.ID) || s.in(m.InstanceID) || slices.ContainsFunc(m.Assigned, func(a snapshot.Assignment) bool {
		return s.in(a.Topic) || strings.EqualFold(a.Topic, s.topic) && slices.Contains(a.Partitions, s.partition)
	})
}

// findDeparted returns, by group, the members that the timeline names, and those whose departure is yet to be told.
func (p *Poll) findDeparted() map[string][]*snapshot.Member {
	members := map[string][]*snapshot.Member{}
	for i := range p.Snapshot.Events {
		if e := &p.Snapshot.Events[i]; e.Member.ID != "" {
			members[e.Group] = append(members[e.Group], &e.Member)
		}
	}
	for i := range p.Snapshot.Groups {
		g := &p.Snapshot.Groups[i]
		for j := range g.Leaving {
			members[g.ID] = append(members[g.ID], &g.Leaving[j])
		}
	}
	return members
}
