package alerts

import (
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
)

// nearest returns the alert name that is most like the given one.
func nearest(name string) string {
	alerts := slices.DeleteFunc(definitions(), func(d rule.Definition) bool { return d.Scope == rule.Note })
	return slices.MaxFunc(alerts, func(a, b rule.Definition) int { return likeness(a.Name, name) - likeness(b.Name, name) }).Name
}

// likeness favours shared letter pairs, which forgives a missing word as well as a typing slip.
func likeness(known, given string) int {
	known, given = strings.ToLower(known), strings.ToLower(given)
	score := -len(known)
	for i := 0; i+2 <= len(given); i++ {
		if strings.Contains(known, given[i:i+2]) {
			score += 10
		}
	}
	return score
}
