package statuspage

import (
	"regexp"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
)

// badge is a word or two in a colour.
type badge struct {
	Tone api.Tone
	Text string
}

type toned interface {
	~string
	Tone() api.Tone
}

func badgeOf[T toned](state T) badge {
	return badge{state.Tone(), strings.NewReplacer("under_r", "under-r", "_isr", " ISR", "_without_", ", no ", "_", " ").Replace(string(state))}
}

var (
	alertPrefix = regexp.MustCompile(`^Kafka(?:Consumer(?:Group)?|Broker)?`)
	wordStart   = regexp.MustCompile(`([a-z])([A-Z])`)
)

// flagged adds a badge for a finding that asks for attention which a state does not. The state then loses its green.
func flagged(state badge, worst *api.Concern) []badge {
	if worst.Tone() < api.ToneWarning || worst.Tone() <= state.Tone {
		return []badge{state}
	}
	flag := badge{worst.Tone(), "affected"}
	if worst.Own {
		flag.Text = strings.ToLower(wordStart.ReplaceAllString(alertPrefix.ReplaceAllString(worst.Name, ""), "$1 $2"))
	}
	return []badge{{max(state.Tone, api.ToneInfo), state.Text}, flag}
}

func groupBadges(g api.Group) []badge {
	state := badgeOf(g.Status)
	switch {
	case g.Status != api.OK && g.Status != api.NoStatus:
	case g.OffsetsBeyondEnd > 0:
		state = badgeOf(api.PastTheEnd)
	case g.HasCommits.Known && !g.HasCommits.V:
		state = badge{api.ToneInfo, "no commits"} // nothing is wrong, but nothing shows progress either
	}
	badges := flagged(state, g.WorstFinding)
	if state.Tone == api.ToneGood && okDespiteAlert(g) {
		return badges[1:]
	}
	return badges
}

// okDespiteAlert is true of a group that keeps pace far behind, say. To call it ok would contradict its alert.
func okDespiteAlert(g api.Group) bool {
	return g.Status == api.OK && g.WorstFinding.Tone() >= api.ToneWarning && g.WorstFinding.Own
}

func topicBadges(t api.Topic) []badge {
	state := badge{t.Tone(), "in sync"}
	switch {
	case t.Offline.V > 0:
		state.Text = formatCount(int64(t.Offline.V)) + " offline"
	case t.UnderMinISR.V > 0:
		state.Text = formatCount(int64(t.UnderMinISR.V)) + " under min ISR"
	case t.UnderReplicated.V > 0:
		state.Text = formatCount(int64(t.UnderReplicated.V)) + " under-replicated"
	case !t.Offline.Known:
		state.Text = "unknown"
	}
	return flagged(state, t.WorstFinding)
}

func brokerBadges(b api.Broker) []badge {
	state := badge{api.ToneUnknown, prose(b.State)}
	switch b.State {
	case api.Up:
		state.Tone = api.ToneGood
	case api.Down:
		state.Tone = api.ToneCritical
	case api.StaleMetadata:
		state = badge{api.ToneWarning, "stale on " + plural(b.StalePartitions.V, "partition")}
	case api.Unlisted:
		state.Tone = api.ToneWarning
	}
	return flagged(state, b.WorstFinding)
}
