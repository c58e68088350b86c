package requestlog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Role is an application's part in the trouble. Its values are a public promise.
type Role string

// The roles, the worst first.
const (
	Leaker    Role = "leaks_sessions"
	Misuser   Role = "invalid_epochs"
	Victim    Role = "victim"
	Follower  Role = "follower"
	Bystander Role = "bystander"
)

// Application is the clients of one host that go by like ids, and behave alike.
type Application struct {
	// ClientID ends in a star where the ids differ.
	ClientID string
	Origin
	Role        Role
	Connections int
	Counts
}

// Demand is how many sessions one broker is asked to hold at once.
type Demand struct {
	// InUse counts the sessions that are being used, and Waiting the clients that keep being refused one. Both include Followers.
	InUse, Waiting, Followers int
}

// Sessions is the whole demand.
func (d Demand) Sessions() int { return d.InUse + d.Waiting }

// Report is what a request log shows.
type Report struct {
	// Span is the time that the log covers, on the broker that it covers longest.
	Span time.Duration
	// Addresses are the brokers' own, as the log gives them.
	Addresses []string
	Lines     [lineKinds]int
	// Applications has the culprits first, and then the victims, each with the worst first.
	Applications []Application
	// Demand is that on the busiest broker.
	Demand Demand
	// unjudged counts the refusals of clients that came and went, and never held a session that could show what they do with one.
	unjudged int
}

// Addresses lists the brokers' addresses in the log.
func (t *Tally) Addresses() []string { return slices.Sorted(maps.Keys(t.listeners)) }

// Report judges the fetches that came to some of the addresses. The tally can go on afterwards.
func (t *Tally) Report(addresses []string) *Report {
	r := &Report{Addresses: addresses, Lines: t.lines, Demand: t.demand(addresses)}
	all := map[appKey]*application{}
	for _, address := range addresses {
		r.Span = max(r.Span, t.listeners[address].now)
		t.listeners[address].addTo(all)
	}
	poolStrays(all)
	leaking := leakingAcrossHosts(all)
	for key, app := range all {
		r.judge(key, app, leaking[key.anyHost()])
	}
	r.joinLeakers()
	roles := []Role{Leaker, Misuser, Victim, Follower, Bystander}
	slices.SortFunc(r.Applications, func(a, b Application) int {
		return cmp.Or(slices.Index(roles, a.Role)-slices.Index(roles, b.Role), b.Abandoned-a.Abandoned, b.InvalidEpochs-a.InvalidEpochs,
			b.Refused+b.Evicted-a.Refused-a.Evicted, b.Fetches-a.Fetches, strings.Compare(a.ClientID, b.ClientID), strings.Compare(a.Host, b.Host))
	})
	return r
}

// demand adds up the listeners of each host. Those of one name there belong to different brokers.
func (t *Tally) demand(addresses []string) (busiest Demand) {
	hosts := map[string]map[string]Demand{}
	for _, address := range addresses {
		l, host := t.listeners[address], hostOf(address)
		if hosts[host] == nil {
			hosts[host] = map[string]Demand{}
		}
		hosts[host][l.name] = greatest(hosts[host][l.name], l.settled, l.demand())
	}
	for _, listeners := range hosts {
		var sum Demand
		for _, d := range listeners {
			sum = Demand{sum.InUse + d.InUse, sum.Waiting + d.Waiting, sum.Followers + d.Followers}
		}
		busiest = greatest(busiest, sum)
	}
	return busiest
}

func greatest(all ...Demand) Demand {
	return slices.MaxFunc(all, func(a, b Demand) int { return cmp.Or(a.Sessions()-b.Sessions(), a.Waiting-b.Waiting) })
}

// addTo adds the listener's applications as they would be if the log ended here.
func (l *listener) addTo(all map[appKey]*application) {
	sums := make(map[*application]*application, len(l.applications))
	for key, app := range l.applications {
		if all[key] == nil {
			all[key] = &application{}
		}
		sums[app] = all[key]
		for c := range conducts {
			all[key].shares[c].add(app.shares[c])
		}
	}
	for _, c := range l.connections {
		sums[c.application].shares[c.conduct()].add(c.share())
	}
	for _, s := range l.sessions {
		s.settle(&sums[s.owner.application].shares[s.owner.conduct()], l.silent(s.owner, s.last))
	}
}

// poolStrays joins the brief clients whose ids are like no other's.
func poolStrays(all map[appKey]*application) {
	for _, key := range slices.Collect(maps.Keys(all)) {
		stray, pool := &all[key].shares[brief], key.pooled()
		if stray.connections == 0 || stray.connections > 2 || !stray.onlyTakes() || pool == key || all[key].shares[lasting].connections > 0 {
			continue
		}
		if all[pool] == nil {
			all[pool] = &application{}
		}
		all[pool].shares[brief].add(*stray)
		*stray = share{}
	}
}

func (k appKey) anyHost() appKey {
	k.Host = ""
	return k
}

// leakingAcrossHosts finds the applications that run on so many hosts that each is granted only a session or two.
func leakingAcrossHosts(all map[appKey]*application) map[appKey]bool {
	sums, leaking := map[appKey]share{}, map[appKey]bool{}
	for key, app := range all {
		sum := sums[key.anyHost()]
		sum.add(app.shares[brief])
		sums[key.anyHost()] = sum
	}
	for key, sum := range sums {
		leaking[key] = sum.leaks()
	}
	return leaking
}

// judge lists an application, with its culprits apart from the rest.
func (r *Report) judge(key appKey, app *application, leaksElsewhere bool) {
	byRole := map[Role]share{}
	for c, s := range app.shares {
		role := Bystander
		switch c := conduct(c); {
		case s.connections == 0:
			continue
		case c == following:
			role = Follower
		case key == appKey{}: // all that there was no room to tell apart
		case s.misuses(c):
			role = Misuser
		case r.Span >= LeastSpan && (s.leaks() || c == brief && leaksElsewhere && s.Abandoned > 0 && s.onlyTakes()):
			role = Leaker
		case c == brief && s.onlyTakes() && app.shares[lasting].connections == 0:
			r.unjudged += s.Refused
		}
		sum := byRole[role]
		sum.add(s)
		byRole[role] = sum
	}
	for role, s := range byRole {
		if role == Bystander && s.Refused+s.Evicted > 0 {
			role = Victim
		}
		r.Applications = append(r.Applications, Application{s.clientID(), key.Origin, role, s.connections, s.Counts})
	}
}

// joinLeakers makes one of those that a star covers. Random ids fall into several patterns, as only some hold a digit.
func (r *Report) joinLeakers() {
	slices.SortFunc(r.Applications, func(a, b Application) int {
		return strings.Compare(strings.TrimSuffix(a.ClientID, "*"), strings.TrimSuffix(b.ClientID, "*"))
	})
	joined, last := r.Applications[:0], map[Origin]int{}
	for _, a := range r.Applications {
		if a.Role == Leaker {
			if i, found := last[a.Origin]; found && covers(joined[i].ClientID, a.ClientID) {
				joined[i].Counts, joined[i].Connections = joined[i].plus(a.Counts), joined[i].Connections+a.Connections
				continue
			}
			last[a.Origin] = len(joined)
		}
		joined = append(joined, a)
	}
	r.Applications = joined
}

func covers(pattern, id string) bool {
	start, starred := strings.CutSuffix(pattern, "*")
	return pattern == id || starred && start != "" && strings.HasPrefix(id, start)
}

// With returns the applications that have a role.
func (r *Report) With(role Role) []Application {
	return slices.DeleteFunc(slices.Clone(r.Applications), func(a Application) bool { return a.Role != role })
}
