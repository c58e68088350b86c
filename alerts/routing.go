package alerts

import (
	"bytes"
	_ "embed"
	"strings"
	"text/template"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed alertmanager.yml.tmpl
var alertmanagerTemplate string

//go:embed notifications.tmpl
var notifications string

// inhibition is one of a rule's, with that rule's name.
type inhibition struct {
	rule.Inhibition
	Cause string
}

func inhibitions() (all []inhibition) {
	for _, d := range definitions() {
		for _, mutes := range d.Mutes {
			all = append(all, inhibition{mutes, d.Name})
		}
	}
	return all
}

// AlertmanagerFile is the one of AlertmanagerFiles that holds the webhooks.
const AlertmanagerFile = "alertmanager.yml"

// AlertmanagerFiles returns alertmanager.yml, with routes by team and severity, grouping and inhibition, and the templates for Slack and e-mail.
func AlertmanagerFiles(cfg config.Alerting) (map[string][]byte, error) {
	if _, err := Rules(cfg); err != nil {
		return nil, err
	}
	page, err := template.New(AlertmanagerFile).Parse(alertmanagerTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		config.Routing
		GroupWait, GroupInterval model.Duration
		Cluster, GroupBy         string
		Inhibitions              []inhibition
		Teams                    []config.Team
	}{
		Routing:   cfg.Routing,
		GroupWait: model.Duration(cfg.Routing.GroupWait), GroupInterval: model.Duration(cfg.Routing.GroupInterval),
		GroupBy: strings.Join(words.Distinct(append(clusterLabelNames(cfg), config.TeamLabel)), ", "),
		Cluster: strings.Join(clusterLabelNames(cfg), ", "), Inhibitions: inhibitions(), Teams: cfg.Teams,
	})
	return map[string][]byte{AlertmanagerFile: out.Bytes(), "epochwatch.tmpl": []byte(notifications)}, err
}
