package groups

import (
	"fmt"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// nameTrigger adds the client that has caused more of the logged rebalances than any other, and more than a deploy's leave and join.
func nameTrigger(f *api.Finding, causes []*snapshot.Event) {
	const deploy = 2
	type trigger struct {
		api.Culprit
		count int64
		last  *snapshot.Event
	}
	// A member that came and went between two polls has no host, so a client id is counted by itself unless it runs on several.
	hosts := map[string][]string{}
	for _, event := range causes {
		if m := &event.Member; m.Host != "" && !slices.Contains(hosts[m.ClientID], m.Host) {
			hosts[m.ClientID] = append(hosts[m.ClientID], m.Host)
		}
	}
	var (
		triggers    = map[api.Culprit]*trigger{}
		first       = &trigger{}
		total, next int64
	)
	for _, event := range causes {
		who := api.Culprit{ClientID: event.Member.ClientID, Host: event.Member.Host}
		if len(hosts[who.ClientID]) == 1 {
			who.Host = hosts[who.ClientID][0]
		}
		if total += event.Count; who.ClientID == "" {
			continue
		}
		if triggers[who] == nil {
			triggers[who] = &trigger{Culprit: who}
		}
		triggers[who].count, triggers[who].last = triggers[who].count+event.Count, event
	}
	for _, t := range triggers {
		if t.count > first.count {
			first, t = t, first
		}
		next = max(next, t.count)
	}
	// In a group whose members all rejoin in turn, one is always a little ahead.
	if first.count <= deploy || 2*first.count < 3*next {
		if len(causes) > 0 {
			f.Evidence = append(f.Evidence, "No client stands out among those that caused them. "+rule.Last(causes).Evidence)
		}
		return
	}
	f.Culprits = []api.Culprit{first.Culprit}
	f.Evidence = append(f.Evidence, first.last.Evidence)
	if f.Cause == api.Undetermined || f.Cause == api.Deploy {
		f.Cause, f.Confidence, f.Verdict = api.Undetermined, api.Medium, ""
		f.Action = "Read the log of " + first.Name() + ", and mend or stop that client only."
	}
	f.Verdict = strings.TrimSpace(fmt.Sprintf("Client %s caused %d of the %d rebalances that were logged. %s", first.Name(), first.count, total, f.Verdict))
}
