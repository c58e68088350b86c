package statuspage

import (
	"net/url"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestNamesInProseAreLinks(t *testing.T) {
	snap := healthy("1", "orders", "pay-in", "reports", "two words")
	snap.Brokers = append(snap.Brokers, snapshot.Broker{ID: 2}, snapshot.Broker{ID: 3})
	l := linker{cluster: snap, named: api.Affected{Groups: []string{"deleted"}}}
	for _, want := range []string{
		"Group {group orders} reads topic {topic orders}, and 1 partition of {topic orders}.",
		"Commits stand at {topic orders-0} offset 2, {topic orders-1}, orders-12.",
		`Waiting: {group reports}, {group pay-in}, {group "two words"}, {group deleted}.`,
		"The client reports that group {group 1} is on 1 partition.",
		"Client pay-in left. Restart the client: orders-1 on 10.0.0.7, pay-in on fe80::1.",
		"In alpha, {topic orders}. These groups hold old offsets: {group reports}, {group orders}.",
		"{topic orders} came back with a new topic id.",
		"Find why brokers {broker 1}, {broker 2} cannot keep up.",
		"No answer from broker {broker 1}, {broker 2}, {broker 3}.",
		"On broker {broker 1}, 2 sessions ended. Broker 9 and node {broker 3}: 2 errors.",
	} {
		text := strings.NewReplacer("{group ", "", "{topic ", "", "{broker ", "", "}", "").Replace(want)
		var got strings.Builder
		for _, s := range l.Prose(text) {
			if to, _ := url.Parse(s.Href); s.Href == "" {
				got.WriteString(s.Text)
			} else {
				got.WriteString("{" + to.Path[2:] + " " + s.Text + "}")
			}
		}
		if got.String() != want {
			t.Errorf("got  %s\nwant %s", &got, want)
		}
	}
}

func TestAnUnquotedGroupIsOneLink(t *testing.T) {
	l := linker{cluster: healthy("two", "two words#1"), named: api.Affected{Groups: []string{"two words#1"}}}
	if spans := l.Prose("Group two words#1 makes no progress."); len(spans) != 3 || spans[1].link != groupLink("", "two words#1") {
		t.Errorf("got %+v", spans)
	}
}
