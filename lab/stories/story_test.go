// Package stories proves who is paged, and when. Each story runs the daemon with its default settings against a fake cluster
// on a simulated clock, and gives its scrapes to the generated rule file in Prometheus's own rules package.
package stories

import (
	"encoding/json"
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/lab/ruletest"
)

const (
	minute = time.Minute
	// tick is the default interval of polls and of rule evaluations. A poll comes first, then a scrape, then Prometheus's rules.
	tick = 15 * time.Second
	// slack is how late a notification may be: a poll to see a change, another to measure it, a scrape and an evaluation.
	slack = 3 * tick
	// never is the end of an alert that is open when its story ends.
	never time.Duration = -1
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // Prometheus's engine makes much garbage, on a small heap
	m.Run()
}

type story struct {
	*testing.T
	kafka   *kafka
	daemon  *daemon
	others  []*daemon
	rules   *ruletest.Prometheus
	builtIn *alertmanager
	// prometheus gets the rule file's alerts.
	prometheus *alertmanager
	// zero is the moment from which the story's times count.
	zero time.Time

	// scraped and findings are those of the last poll.
	scraped  []seriestest.Sample
	findings []api.Finding
}

// tell runs a story in which epochwatch has not started yet.
func tell(t *testing.T, name string, plot func(*story)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) {
			s := &story{T: t, kafka: newKafka("first"), builtIn: &alertmanager{}, prometheus: &alertmanager{}, zero: time.Now()}
			s.daemon, s.rules = newDaemon(t, s.kafka, s.builtIn), ruletest.New(t, config.DefaultAlerting())
			plot(s)
		})
	})
}

// haveTeams configures both evaluators, before the start.
func (s *story) haveTeams(teams ...string) {
	s.daemon.teams = strings.Join(teams, ", ")
	s.daemon.configure("")
	cfg, err := s.daemon.flags().LoadAlerting()
	check(s.T, err)
	s.rules = ruletest.New(s.T, cfg)
}

// watchHealthy starts epochwatch, and counts the story's times from five quiet minutes later.
func (s *story) watchHealthy() {
	s.daemon.start()
	s.pass(5 * minute)
	if s.zero = time.Now(); len(s.findings) > 0 {
		s.Fatalf("a healthy cluster has findings: %+v", s.findings)
	}
}

// happen changes the cluster just after a poll.
func (s *story) happen(changes ...func(*kafka)) {
	synctest.Wait()
	for _, change := range changes {
		s.kafka.change(change)
	}
}

// during lets a fault last for a time.
func (s *story) during(d time.Duration, f fault) {
	s.happen(f.begin)
	s.pass(d)
	s.happen(f.end)
}

func (s *story) reload(clusterKeys string) {
	synctest.Wait()
	s.daemon.configure(clusterKeys)
	s.daemon.reload <- syscall.SIGHUP
}

func (s *story) pass(d time.Duration) {
	s.Helper()
	for range d / tick {
		time.Sleep(tick / 3)
		synctest.Wait()
		s.scrape()
		time.Sleep(tick / 3)
		for _, a := range s.rules.Evaluate(time.Now()) {
			if a.Firing {
				s.prometheus.take(postedAlert{a.Labels, map[string]string{"description": a.Description, "finding_url": a.FindingURL, "incident_url": a.IncidentURL}, time.Now().Add(tick + 1)})
			}
		}
		time.Sleep(tick / 3)
	}
	synctest.Wait()
	s.look()
}

// passQuietly allows no finding above info.
func (s *story) passQuietly(d time.Duration) {
	s.Helper()
	for range d / tick {
		s.pass(tick)
		if len(s.findings) > 0 && s.findings[0].Severity != api.Info {
			s.Fatalf("at %s it is not quiet: %+v", s.at(time.Now()), s.findings[0])
		}
	}
}

// forget drops the alerts that have ended, and counts the story's times from now.
func (s *story) forget() {
	synctest.Wait()
	for _, am := range []*alertmanager{s.builtIn, s.prometheus} {
		am.change(func(am *alertmanager) {
			am.notices = slices.DeleteFunc(am.notices, func(n *notice) bool { return !n.open() })
		})
	}
	s.zero = time.Now()
}

// hasStatus checks the status of shop, which may be none.
func (s *story) hasStatus(want string) {
	s.Helper()
	_, some := s.value("kafka_consumergroup_status", "consumergroup", "shop")
	if _, found := s.value("kafka_consumergroup_status", "consumergroup", "shop", "status", want); found != some || some != (want != "") {
		s.Errorf("at %s the status is not %q", s.at(time.Now()), want)
	}
}

// pageSays checks the status page of shop.
func (s *story) pageSays(phrase string) {
	s.Helper()
	if page := string(s.daemon.get("/group?id=shop")); !strings.Contains(page, phrase) {
		s.Errorf("at %s the group's page lacks %q: %s", s.at(time.Now()), phrase, regexp.MustCompile(`id="rhythm".*`).FindString(page))
	}
}

func (s *story) scrape() {
	s.look()
	all := ruletest.Scraped(s.scraped, "instance", "epochwatch-0")
	for i, d := range s.others {
		all = append(all, ruletest.Scraped(d.scrape(), "instance", fmt.Sprint("epochwatch-", i+1))...)
	}
	s.rules.Scrape(time.Now(), all)
}

// look reads the daemon, and checks that it has one judge.
func (s *story) look() {
	var report api.Report
	if s.scraped = s.daemon.scrape(); s.daemon.routes != nil {
		check(s.T, json.Unmarshal(s.daemon.get("/api/v1/findings"), &report))
	}
	s.findings = report.Findings
	for _, f := range s.findings {
		if _, active := s.value("epochwatch_alerts", "alertname", f.Name, "severity", string(f.Severity), "state", string(f.State)); !active && f.Severity != api.Info {
			s.Fatalf("at %s this finding has no alert: %+v", s.at(time.Now()), f)
		}
	}
	for _, sample := range s.scraped {
		name := sample.Labels.Get("alertname")
		if sample.Labels.Get("state") == "firing" && name != watchdog && !slices.ContainsFunc(s.findings, func(f api.Finding) bool { return f.Name == name }) {
			s.Fatalf("at %s %s fires without a finding", s.at(time.Now()), name)
		}
	}
	for _, n := range s.builtIn.notices {
		if n.open() && !s.builtIn.away && s.daemon.routes != nil && !n.renewed.Before(s.daemon.started) && n.labels["alertname"] != watchdog && !slices.ContainsFunc(s.findings, n.explainedBy) {
			s.Fatalf("at %s no finding explains %s: %+v", s.at(time.Now()), n.name(), s.findings)
		}
	}
}

const watchdog = "EpochwatchWatchdog"

func (n *notice) explainedBy(f api.Finding) bool {
	broker, noBroker := strconv.ParseInt(n.labels["broker"], 10, 32)
	names := func(list []string, label string) bool {
		return n.labels[label] == "" || slices.Contains(list, n.labels[label])
	}
	return f.Name == n.labels["alertname"] && f.Team == n.labels["team"] && string(f.Severity) == n.labels["severity"] && f.State == api.Firing &&
		names(f.Affected.Groups, "consumergroup") && names(f.Affected.Topics, "topic") && (noBroker != nil || slices.Contains(f.Affected.Brokers, int32(broker)))
}

func (s *story) at(t time.Time) time.Duration { return t.Sub(s.zero).Round(time.Second) }

// value returns the first series of the last scrape that has the name, and the labels that are given as pairs.
func (s *story) value(name string, pairs ...string) (value float64, found bool) {
	for _, sample := range s.scraped {
		found = sample.Labels.Get("__name__") == name
		for pair := range slices.Chunk(pairs, 2) {
			found = found && sample.Labels.Get(pair[0]) == pair[1]
		}
		if found {
			return sample.Value, true
		}
	}
	return 0, false
}

// finding returns the named finding, which must exist and say all the phrases.
func (s *story) finding(name string, says ...string) api.Finding {
	s.Helper()
	i := slices.IndexFunc(s.findings, func(f api.Finding) bool { return f.Name == name })
	if i < 0 {
		s.Fatalf("at %s there is no %s in %+v", s.at(time.Now()), name, s.findings)
	}
	for _, phrase := range says {
		if text := fmt.Sprintf("%+v", s.findings[i]); !strings.Contains(text, phrase) {
			s.Errorf("at %s %q is not in %s", s.at(time.Now()), phrase, text)
		}
	}
	return s.findings[i]
}

// sent is an alert that must arrive at one time and end at another, neither early nor more than the slack late.
type sent struct {
	name        string
	from, until time.Duration
}

// expect checks that both evaluators have sent these alerts, and no others.
func (s *story) expect(want ...sent) {
	s.Helper()
	s.expectFrom("built in", s.builtIn, want)
	s.expectFromPrometheus(want...)
}

func (s *story) expectFromPrometheus(want ...sent) {
	s.Helper()
	s.expectFrom("Prometheus", s.prometheus, want)
}

func (s *story) expectFrom(evaluator string, am *alertmanager, want []sent) {
	s.Helper()
	onTime := func(got, want time.Duration) bool {
		return got == want || want != never && got > want && got <= want+slack
	}
	want = slices.Clone(want)
	watched := false
	for _, n := range am.notices {
		got := sent{n.name(), s.at(n.from), s.at(n.until)}
		if n.open() {
			got.until = never
		}
		i := slices.IndexFunc(want, func(w sent) bool { return w.name == got.name && onTime(got.from, w.from) && onTime(got.until, w.until) })
		switch {
		case got.name == "none "+watchdog:
			watched = watched || n.open()
		case i < 0:
			s.Errorf("%s sent %s from %s until %s", evaluator, got.name, got.from, got.until)
		default:
			want = slices.Delete(want, i, i+1)
		}
	}
	for _, w := range want {
		s.Errorf("%s did not send %s from %s until %s", evaluator, w.name, w.from, w.until)
	}
	if !watched {
		s.Errorf("%s does not send the watchdog", evaluator)
	}
}
