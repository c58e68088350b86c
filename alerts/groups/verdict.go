package groups

import (
	"fmt"
	"maps"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// whyDeparted tells a deploy, slow processing, one host and one coordinator apart: their fixes differ.
func whyDeparted(e *rule.Evidence, gone []*snapshot.Event) api.Finding {
	x := newTally(gone)
	f := api.Finding{
		Avoid:   "Do not raise heartbeat.interval.ms: that leaves fewer chances per timeout.",
		Confirm: "kafka_consumergroup_member_departures_total stops rising, and the group stays Stable.",
	}
	if len(gone) > 0 {
		describeDepartures(e, &f, gone, x)
		for _, verdict := range []func(*rule.Evidence, *api.Finding, []*snapshot.Event, tally) bool{slowProcessing, deploy, oneHost, slowCoordinator, oneCoordinator} {
			if verdict(e, &f, gone, x) {
				if x.reasons[snapshot.UnknownReason] > 0 {
					f.Confidence = api.Low
				}
				return f
			}
		}
	}
	f.Cause, f.Confidence = api.Undetermined, api.Low
	if x.reasons[snapshot.SessionTimeout] > 0 {
		heartbeatsStopped(&f)
		return f
	}
	f.Verdict = "The cause is not visible: Kafka's protocol shows that a member went, but not whether it stopped, crashed or timed out."
	if x.stuck > 0 {
		f.Verdict += " It had stopped committing before it went, which fits a crash or a hung handler."
	}
	f.Action = "Feed the coordinator's log to epochwatch explain, or add --broker.log."
	return f
}

func heartbeatsStopped(f *api.Finding) {
	f.Verdict = "Heartbeats stopped reaching the coordinator. The evidence does not single out a host or a coordinator."
	f.Action = "Look for kills, GC pauses and network faults on the members' hosts. If pauses cannot be avoided, raise session.timeout.ms " +
		"(with group.protocol=consumer, the group's consumer.session.timeout.ms)."
}

func describeDepartures(e *rule.Evidence, f *api.Finding, gone []*snapshot.Event, x tally) {
	who := make([]string, len(gone))
	for i, event := range gone {
		who[i] = rule.MemberName(&event.Member)
		f.Affected.Groups = append(f.Affected.Groups, event.Group)
	}
	f.Affected.Groups = words.Distinct(f.Affected.Groups)
	f.Evidence = []string{fmt.Sprintf("Departures: %s; the last %s. Who: %s.", x, e.Ago(rule.Last(gone).Time), e.Texts(words.Distinct(who)))}
	if x.reasons[snapshot.UnknownReason] > 0 {
		f.Evidence = append(f.Evidence, "Without the coordinator's log the count is a lower bound, and the cause a guess.")
	}
	if g := e.Group(gone[0].Group); g != nil && len(f.Affected.Groups) == 1 {
		f.Evidence = append(f.Evidence, rule.GroupFact(g), protocolFact(g))
		f.Command = e.DescribeCommand(g.ID, "--members")
	}
}

func protocolFact(g *snapshot.Group) string {
	fact := "Protocol " + string(g.Type)
	if timeout, known := g.SessionTimeout.Get(); known {
		fact += ", session timeout " + words.Span(timeout)
	}
	if epoch, known := g.Epoch.Get(); known {
		fact += fmt.Sprintf(", epoch %d", epoch)
	}
	if epoch, known := g.AssignmentEpoch.Get(); known {
		behind := 0
		for i := range g.Members {
			if g.Members[i].Reconciling {
				behind++
			}
		}
		fact += fmt.Sprintf(", assignment epoch %d, %s short of the target assignment", epoch, words.Count(behind, "member"))
	}
	return fact + "."
}

func slowProcessing(_ *rule.Evidence, f *api.Finding, _ []*snapshot.Event, x tally) bool {
	slow := x.reasons[snapshot.PollTimeout] + x.reasons[snapshot.RebalanceTimeout]
	if slow += x.leftStuck; slow == 0 || slow < x.reasons[snapshot.SessionTimeout] {
		return false
	}
	f.Cause, f.Confidence = api.SlowProcessing, api.High
	if x.reasons[snapshot.PollTimeout] == 0 {
		f.Confidence = api.Medium // a member that died during a rebalance misses it too
	}
	f.Verdict = "Processing is too slow: members did not call poll() within max.poll.interval.ms, so their batches are read again."
	if slow == x.leftStuck {
		f.Verdict = "Processing is probably too slow, or hung: members had stopped committing before they left, as a client does after max.poll.interval.ms. " +
			"Only Java clients tell the broker that reason."
	}
	f.Action = "Lower max.poll.records, or raise max.poll.interval.ms above the time that the slowest batch takes."
	f.Avoid = "Do not raise session.timeout.ms: heartbeats were arriving."
	return true
}

func deploy(e *rule.Evidence, f *api.Finding, gone []*snapshot.Event, x tally) bool {
	if x.reasons[snapshot.SessionTimeout] > 0 || x.stuck > 0 {
		return false
	}
	members, joins := 0, 0
	for _, id := range f.Affected.Groups {
		if g := e.Group(id); g != nil {
			members += len(g.Members)
		}
		joins += len(e.Recent(e.Of(snapshot.Join, id), e.Rules[timeouts].Window))
	}
	// A deploy replaces each member once. Allow for two of them; more is a restart loop.
	looping := len(gone) > 2*members && joins > 2*max(members, 1)
	if x.reasons[snapshot.Left] == len(gone) && looping {
		f.Cause, f.Confidence = api.Undetermined, api.Low
		f.Verdict = "Members leave cleanly and come back more often than a deploy explains: a restart loop, a consumer made for each task, " +
			"or poll timeouts in a client that gives no reason."
		f.Action = "Read the client's log at the time of a departure."
		return true
	}
	replaced := joins >= len(gone) && !looping && !clusterWide(e).expelling[gone[0].Broker]
	if x.reasons[snapshot.Left] < len(gone) && !replaced {
		return false
	}
	f.Cause, f.Confidence = api.Deploy, api.High
	f.Verdict = "A deploy or a planned stop: the members left cleanly."
	if x.reasons[snapshot.Left] < len(gone) {
		f.Verdict = "Probably a deploy: each member that went was replaced. A crash and a restart would look the same."
	}
	f.Evidence = append(f.Evidence, words.Count(joins, "member")+" joined.")
	f.Action = "Nothing, if it was planned. Setting group.instance.id spares a restart its rebalances."
	f.Avoid = "Do not change timeouts for this."
	return true
}

// oneHost needs a contrast: members on another host that stayed, or a second coordinator that lost this host too.
func oneHost(e *rule.Evidence, f *api.Finding, gone []*snapshot.Event, x tally) bool {
	if len(x.hosts) != 1 {
		return false
	}
	host := slices.Collect(maps.Keys(x.hosts))[0]
	all := clusterWide(e)
	ofHost, ofCoordinator := all.byHost[host], all.byCoordinator[gone[0].Broker]
	_, repeated := sole(ofHost.hosts)
	live := all.liveHosts[gone[0].Broker]
	othersStayed := len(ofCoordinator.hosts) == 1 && (len(live) > 1 || len(live) == 1 && !live[host])
	// Coordinators that were away themselves lose members of any host.
	coordinatorsWell := !slices.ContainsFunc(e.Recent(e.All(snapshot.BrokerDown), e.Rules[timeouts].Window),
		func(down *snapshot.Event) bool { return ofHost.coordinators[down.Broker] > 0 })
	lostByTwo := len(ofHost.coordinators) > 1 && len(all.hosts) == 1 && coordinatorsWell
	if !repeated || !othersStayed && !lostByTwo {
		return false
	}
	f.Cause, f.Confidence = api.OneHost, api.Medium
	f.Verdict = "One client host is at fault: the members that went ran on " + words.Name(host) + ", and no other host's did."
	f.Evidence = append(f.Evidence, fmt.Sprintf("That host lost %s of %s on %s.",
		words.Count(ofHost.hosts[host], "member"), words.Count(len(ofHost.groups), "group"), words.Count(len(ofHost.coordinators), "coordinator")))
	f.Action = "Look at " + words.Name(host) + " for kills, GC pauses, CPU throttling and network faults, or move its consumers elsewhere."
	f.Avoid = "Do not restart a broker. " + f.Avoid
	return true
}

// slowCoordinator needs every departure to have happened on one slow broker.
func slowCoordinator(e *rule.Evidence, f *api.Finding, gone []*snapshot.Event, x tally) bool {
	id := gone[0].Broker
	fact := e.Slowness(id, "Heartbeat", "ConsumerGroupHeartbeat")
	if len(x.coordinators) > 1 || fact == "" {
		return false
	}
	rule.BlameSlowBroker(f, id, fact, "coordinates the members that went: a heartbeat that waits there comes too late")
	return true
}

// oneCoordinator needs several groups and hosts on one coordinator, while the other coordinators kept their members.
func oneCoordinator(e *rule.Evidence, f *api.Finding, _ []*snapshot.Event, x tally) bool {
	all := clusterWide(e)
	id, ok := sole(all.coordinators)
	_, itHasMembers := all.liveHosts[id]
	othersHaveMembers := len(all.liveHosts) > 1 || len(all.liveHosts) == 1 && !itHasMembers
	if !ok || x.coordinators[id] == 0 || len(all.groups) < 2 || len(all.hosts) < 2 || !othersHaveMembers {
		return false
	}
	f.Cause, f.Confidence = api.OneCoordinator, api.Medium
	f.Affected.Brokers = []int32{id}
	f.Verdict = fmt.Sprintf("One coordinator is at fault: only groups on broker %d lost members, whichever host they ran on.", id)
	f.Evidence = append(f.Evidence, fmt.Sprintf("Broker %d lost %s of %s on %s.",
		id, words.Count(all.coordinators[id], "member"), words.Count(len(all.groups), "group"), words.Count(len(all.hosts), "host")))
	f.Action = fmt.Sprintf("Look at broker %d for GC pauses, a full request queue, and __consumer_offsets partitions that are short of replicas.", id)
	f.Command = e.Tool("kafka-topics.sh", "--describe", "--topic", "__consumer_offsets", "--under-replicated-partitions")
	f.Avoid = "Do not restart the clients or change their timeouts."
	return true
}
