package ruleset

import (
	"slices"
	"strings"
)

// Nearest returns the alert name that is most like the given one.
func Nearest(name string) string {
	return slices.MaxFunc(All(), func(a, b Definition) int { return likeness(a.Name, name) - likeness(b.Name, name) }).Name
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
