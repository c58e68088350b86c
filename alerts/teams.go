package alerts

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/config"
)

func teamRulesKey(i int) string { return fmt.Sprintf("alerting.teams[%d].rules", i) }

// splitByTeam returns the rule for what no team matches, and then one for each team. No two of them share a group or topic.
func (r *Rule) splitByTeam(teams []config.Team) ([]Rule, error) {
	var (
		split    = []Rule{*r}
		taken    []*labels.Matcher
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
		// config has checked that the expression compiles.
		own.params.Team = append(slices.Clip(taken), labels.MustNewMatcher(labels.MatchRegexp, label, config.Unanchored(names)))
		split, taken = append(split, own), append(taken, labels.MustNewMatcher(labels.MatchNotRegexp, label, config.Unanchored(names)))
	}
	split[0].params.Team = taken
	return split, errors.Join(problems...)
}

// claim returns the label by which a team takes alerts of the rule, and the names that it takes, or nil.
func (r *Rule) claim(team config.Team) (label string, names *regexp.Regexp) {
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
		own.Warmup = max(own.Warmup, *team.StallAfter)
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
