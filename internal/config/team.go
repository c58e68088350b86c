package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// TeamLabel names the team on its alerts.
const TeamLabel = "team"

// Team owns the alerts about some groups and topics. The first team that matches wins.
type Team struct {
	Name   string   `yaml:"name"`
	Groups *Pattern `yaml:"groups"`
	Topics *Pattern `yaml:"topics"`
	// StallAfter replaces the cluster's, for the team's groups.
	StallAfter *Duration         `yaml:"stall_after"`
	Expect     Expect            `yaml:"expect"`
	Labels     map[string]string `yaml:"labels"`
	Routing    Webhooks          `yaml:"routing"`
	// Rules apply on top of those of Alerting.
	Rules map[string]RuleOverride `yaml:"rules"`
}

// Expect is what a team says of its groups. Where it is empty, their rhythm is learnt.
type Expect string

// The expectations.
const (
	Running Expect = "running"
	Batch   Expect = "batch"
)

// TeamOf returns the team of a group, or the zero Team.
func (c Cluster) TeamOf(group string) Team {
	if i := slices.IndexFunc(c.Teams, func(t Team) bool { return t.Groups != nil && t.Groups.MatchString(group) }); i >= 0 {
		return c.Teams[i]
	}
	return Team{}
}

// Unanchored spells an expression for PromQL, which matches whole values, that accepts the names that any of the given ones does.
func Unanchored(all ...*Pattern) string {
	choices := make([]string, len(all))
	for i, re := range all {
		choices[i] = "(?:" + re.String() + ")"
	}
	return "(?s:.*)(?-s:" + strings.Join(choices, "|") + ")(?s:.*)"
}

func (c *alertingCheck) teams(teams []Team) {
	const mostTeams = 100 // in the rule file, the rules of each name every team before it
	if c.that(len(teams) <= mostTeams, "teams", "has %d teams; the most is %d", len(teams), mostTeams); len(teams) > mostTeams {
		return
	}
	plain := regexp.MustCompile(`^[\pL\pN][\pL\pN _./@&+-]{0,99}$`)
	for i, t := range teams {
		key := fmt.Sprintf("teams[%d]", i)
		c.that(t.Name != "", key, "has no name")
		c.that(t.Name == "" || plain.MatchString(t.Name), key+".name", "is %q; use up to 100 letters, digits, spaces and any of _./@&+-", t.Name)
		first := slices.IndexFunc(teams, func(other Team) bool { return other.Name == t.Name })
		c.that(t.Name == "" || first == i, key+".name", "is %q, like that of teams[%d]; merge the two, or rename one", t.Name, first)
		c.team(key, t)
	}
}

func (c *alertingCheck) team(key string, t Team) {
	c.that(t.Groups != nil || t.Topics != nil, key, "matches nothing; give it groups or topics")
	for name, re := range map[string]*Pattern{"groups": t.Groups, "topics": t.Topics} {
		if re != nil {
			_, err := regexp.Compile(Unanchored(re))
			c.that(err == nil, key+"."+name, `has a \Q without its \E`)
			c.that(re.String() != "", key+"."+name, "is empty; write .* to match every name")
		}
	}
	c.atLeast(key+".stall_after", t.StallAfter, time.Second)
	c.that(slices.Contains([]Expect{"", Running, Batch}, t.Expect), key+".expect", "is %q; use running or batch, or leave it out", t.Expect)
	c.that(t.Groups != nil || t.Topics == nil || t.StallAfter == nil && t.Expect == "", key, "has stall_after or expect, which apply to groups; give it groups")
	c.teamLabels(key+".labels", t.Labels)
	c.extraLabels(key+".labels", t.Labels)
	c.webhooks(key+".routing", t.Routing)
	for _, name := range slices.Sorted(maps.Keys(t.Rules)) {
		c.teamLabels(key+".rules."+name+".labels", t.Rules[name].Labels)
		c.override(key+".rules."+name, t.Rules[name])
	}
}

func (c *alertingCheck) teamLabels(key string, labels map[string]string) {
	_, found := labels[TeamLabel]
	c.that(!found, key, "has %q, which is the team's name; remove it", TeamLabel)
}
