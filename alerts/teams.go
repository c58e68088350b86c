package alerts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/config"
)

func teamRulesKey(i int) string { return fmt.Sprintf("alerting.teams[%d].rules", i) }

// splitByTeam returns the rule for what no team matches, and then one for each team. No two of them share a group or topic.
func (r *Rule) splitByTeam(teams []config.Team) ([]Rule, error) {
	var (
		split    = []Rule{*r}
		taken    = map[string][]*config.Pattern{}
		problems []error
	)
	for i, team := range teams {
		o, named := team.Rules[r.Name]
		label, names := r.claim(team)
		if names == nil {
			if named && !r.IsNote() {
				problems = append(problems, fmt.Errorf("%s.%s %s", teamRulesKey(i), r.Name, r.whyNotClaimed()))
			}
			continue
		}
		own, err := r.forTeam(team, o)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s.%s.%w", teamRulesKey(i), r.Name, err))
		}
		own.params.Team, err = teamMatchers(map[string][]*config.Pattern{label: {names}}, taken)
		split, taken[label], problems = append(split, own), append(taken[label], names), append(problems, err)
	}
	var err error
	split[0].params.Team, err = teamMatchers(nil, taken)
	return split, errors.Join(append(problems, err)...)
}

// teamMatchers takes expressions by label. What is wanted comes first, as it rules out most names.
func teamMatchers(wanted, taken map[string][]*config.Pattern) (matchers []*labels.Matcher, err error) {
	for i, byLabel := range []map[string][]*config.Pattern{wanted, taken} {
		for _, label := range slices.Sorted(maps.Keys(byLabel)) {
			m, err := labels.NewMatcher([]labels.MatchType{labels.MatchRegexp, labels.MatchNotRegexp}[i], label, config.Unanchored(byLabel[label]...))
			if err != nil {
				return nil, errors.New("alerting.teams has expressions that are too large together; shorten them")
			}
			matchers = append(matchers, m)
		}
	}
	return matchers, nil
}

// claim returns the label by which a team takes alerts of the rule, and the names that it takes, or nil.
func (r *Rule) claim(team config.Team) (label string, names *config.Pattern) {
	_, named := team.Rules[r.Name]
	switch ofGroup, ofTopic := slices.Contains(r.By, rule.Group), slices.Contains(r.By, rule.Topic); {
	case r.IsNote() && r.Below == nil:
	case ofGroup && team.Groups != nil:
		return rule.Group, team.Groups
	case ofTopic && (named || !ofGroup): // a topic's owner does not answer for its readers unasked
		return rule.Topic, team.Topics
	}
	return "", nil
}

func (r *Rule) whyNotClaimed() string {
	switch {
	case slices.Contains(r.By, rule.Group):
		return "is about a group; give the team groups"
	case slices.Contains(r.By, rule.Topic):
		return "is about a topic; give the team topics"
	}
	return "is about no group or topic; set it under alerting.rules"
}

func (r *Rule) forTeam(team config.Team, o config.RuleOverride) (Rule, error) {
	own := *r
	own.Team, own.Suspect = team.Name, ""
	if own.IsNote() {
		return own, nil
	}
	if o.Threshold != nil {
		own.Spares = ""
	}
	if team.StallAfter != nil && own.Warmup > 0 {
		own.Warmup = max(own.Warmup, time.Duration(*team.StallAfter))
	}
	extra := map[string]string{config.TeamLabel: team.Name}
	maps.Copy(extra, team.Labels)
	err := own.override(extra, o)
	return own, err
}

// covers reports whether an alert of the rule's name belongs to this rule's team.
func (r *Rule) covers(alert labels.Labels) bool {
	if alert.Has(rule.Grounds) {
		return r.Team == ""
	}
	return !slices.ContainsFunc(r.params.Team, func(m *labels.Matcher) bool { return !m.Matches(alert.Get(m.Name)) })
}
