package config

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestDefaultAlertingIsValid(t *testing.T) {
	if err := DefaultAlerting().Validate(); err != nil {
		t.Error(err)
	}
}

func TestAlertingReportsEveryMistakeByItsKey(t *testing.T) {
	a := Alerting{
		Alertmanagers: []Alertmanager{
			{URL: "ann:hunter2@alertmanager:9093"},
			{URL: "http://a:9093/api/v2/alerts"},
			{URL: "http://b:9093", Username: "ann", BearerToken: Token(SecretValue("hunter2"))},
			{URL: "http://b:9093/", Password: SecretValue("hunter2")},
		},
		RunbookURL: "/runbooks",
		Labels:     map[string]string{"on-call": "a", "topic": "b", "team": "{{ $labels.topic }}"},
		KeepLabels: []string{"env) or (up"},
		Rules: map[string]RuleOverride{
			"A": {Threshold: &Threshold{Value: math.NaN()}, Window: new(Duration(0)), For: new(Duration(-time.Second)), Severity: "page"},
			"B": {Threshold: &Threshold{Value: -1}, Window: new(Duration(48 * time.Hour)), Labels: map[string]string{"severity": "info"}},
		},
		Routing: Routing{Webhooks: Webhooks{PageWebhook: "pager"}, GroupWait: Duration(-time.Second)},
	}
	got := a.Validate().Error()
	for _, want := range []string{
		"alertmanagers[0].url is not a web address", "alertmanagers[1].url names an API path",
		"alertmanagers[2] has both a username and a bearer_token", "alertmanagers[3] has a password but no username",
		"alertmanagers[3].url is given twice", "job is empty", "runbook_url is not a web address",
		`labels has "on-call", which is not a label name`, `labels has "topic", which the rules set`, "labels.team holds a template",
		`keep_labels has "env) or (up"`, "rules.A.threshold is NaN", "rules.A.window is 0s", "rules.A.for is -1s",
		`rules.A.severity is "page"; use critical`, "rules.B.threshold is -1", "rules.B.window is 48h", `rules.B.labels has "severity"`,
		"evaluation_interval is 0s", "resend_interval is 0s", "send_timeout is 0s",
		"routing.page_webhook is not", "routing.group_wait is -1s", "routing.group_interval is 0s",
	} {
		if !strings.Contains(got, "alerting."+want) {
			t.Errorf("missing alerting.%s", want)
		}
	}
	if t.Failed() || strings.Contains(got, "hunter2") {
		t.Errorf("the report, which must hold no secret:\n%s", got)
	}
}
