package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// List is words.List for a finding, which gets the rest of the list with it.
func List[T any](e *Evidence, items []T, spell func(T) string) string {
	if rest, some := words.RestOf(items, spell); some {
		e.rests = append(e.rests, rest)
	}
	return words.List(items, spell)
}

// Names is List for ids.
func (e *Evidence) Names(ids []string) string { return List(e, ids, words.Name) }

// Texts is List for texts.
func (e *Evidence) Texts(texts []string) string { return List(e, texts, words.Inert) }

// Explain runs a rule's explanation, and gives each finding the rests of the lists in its prose.
func (e *Evidence) Explain(d *Definition, fault Fault) []api.Finding {
	e.rests = nil
	findings := d.Explain(e, fault)
	for i := 0; i < len(findings) && e.rests != nil; i++ {
		f := &findings[i]
		prose := words.Inert(fmt.Sprint(f.Summary, f.Verdict, f.Action, f.Evidence))
		for _, rest := range e.rests {
			if strings.Contains(prose, rest.After) && !slices.ContainsFunc(f.More, func(kept words.Rest) bool { return kept.After == rest.After }) {
				f.More = append(f.More, rest)
			}
		}
	}
	return findings
}
