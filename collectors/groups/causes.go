package groups

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// mostUntold bounds the logged rebalances that wait for their group to be described.
const mostUntold = 1000

// tellCauses makes an event of the last rebalance that each client has caused since the last poll, with the number that it caused.
func (h *history) tellCauses(round *poll.Round, g *snapshot.Group) {
	who := func(id string) snapshot.Member {
		for _, members := range [][]snapshot.Member{g.Members, h.last.members, h.departed} {
			if m := findMember(members, id); m != nil {
				return bare(*m)
			}
		}
		client, _ := brokerlog.ClientOf(id)
		return snapshot.Member{ID: id, ClientID: client}
	}
	var events []snapshot.Event
	for _, r := range h.logged {
		event := snapshot.Event{Kind: snapshot.RebalanceCause, Group: g.ID, Broker: g.Coordinator, Member: who(r.Trigger), Count: 1}
		if i := slices.IndexFunc(events, func(e snapshot.Event) bool { return sameClient(&e.Member, &event.Member) }); i >= 0 {
			event.Count += events[i].Count
			events = slices.Delete(events, i, i+1)
		}
		event.Evidence = account(r, &event, who)
		events = append(events, event)
	}
	for _, event := range events {
		round.Event(event)
	}
	h.logged = nil
}

func sameClient(a, b *snapshot.Member) bool {
	return a.ID == b.ID || a.ClientID != "" && a.ClientID == b.ClientID && a.Host == b.Host
}

func account(r brokerlog.Rebalance, event *snapshot.Event, who func(id string) snapshot.Member) string {
	text := fmt.Sprintf("%s made group %s rebalance", memberText(event.Member), r.Group)
	if r.Trigger == "" {
		text = "Group " + r.Group + " rebalanced"
	}
	if event.Count > 1 {
		text += fmt.Sprintf(" %d times, the last", event.Count)
	}
	if took, known := r.Took.Get(); known {
		text += fmt.Sprintf(" for %s", took.Round(time.Millisecond))
	}
	text += fmt.Sprintf(". Kafka's reason: %q.", r.Reason)
	if r.ClientReason != "" && r.ClientReason != "not provided" {
		text += fmt.Sprintf(" The client's: %q.", r.ClientReason)
	}
	if r.DroppedCount > 0 {
		text += fmt.Sprintf(" It dropped %s: %s.", words.Count(r.DroppedCount, "member"), words.List(r.Dropped, func(id string) string { return memberText(who(id)) }))
	}
	return text
}
