package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
)

// fault is a named way to break the lab.
type fault struct {
	name string
	// does says what happens, and watch where epochwatch shows it.
	does, watch string
	// rate is the default times a second of a fault that repeats, and 0 for the others.
	rate float64
	run  func(context.Context, scene) error
}

func faults() []fault {
	return []fault{
		{"session-not-found", "Fetches fail with FETCH_SESSION_ID_NOT_FOUND (70)", "kafka_fetch_session_errors_total", 5, sessionNotFound},
		{"invalid-session-epoch", "Fetches fail with INVALID_FETCH_SESSION_EPOCH (71)", "kafka_fetch_session_errors_total", 5, invalidSessionEpoch},
		{"cache-full", "The fetch session cache is full, and nobody is harmed", "kafka_fetch_sessions", 0, cacheFull},
		{"cache-thrash", "Live fetch sessions are evicted, fail and reopen", "kafka_fetch_session_evictions_total", 5, cacheThrash},
		{"session-leak", "An application makes a client for each request, and closes none", "kafka_fetch_sessions", 30, sessionLeak},

		{"session-timeout", "A Java consumer freezes until its session expires", "kafka_consumergroup_member_departures_total", 0, sessionTimeout},
		{"poll-overrun", "A Java consumer stops polling and leaves its group", "kafka_consumergroup_member_departures_total", 0, pollOverrun},
		{"stall", "A Java consumer stops reading one partition", "kafka_consumergroup_stalled_partitions", 0, stall},
		{"unknown-member", "Heartbeats fail with UNKNOWN_MEMBER_ID (25)", "kafka_broker_group_errors_total", 2, unknownMember},
		{"rebalance-storm", "A classic group rebalances over and over", "kafka_broker_group_rebalances_total", 1, rebalanceStorm},
		{"open-transaction", "An open transaction holds back an exactly-once pipeline", "kafka_consumergroup_status", 0, openTransaction},

		{"fenced-leader-epoch", "Requests fail with FENCED_LEADER_EPOCH (74)", "kafka_epoch_errors_total", 5, fencedLeaderEpoch},
		{"unknown-leader-epoch", "Fetches fail with UNKNOWN_LEADER_EPOCH (75)", "kafka_epoch_errors_total", 5, unknownLeaderEpoch},
		{"preferred-election", "A partition's leader moves back and forth", "kafka_topic_leader_epoch_changes_total", 0.5, preferredElection},
		{"cut-broker", "A broker loses the controller and serves stale epochs", "kafka_broker_leader_epoch_mismatches", 0, cutBroker},
		{"kill-controller", "The active controller crashes, and is started again", "kafka_controller_epoch", 0, killController},
		{"rolling-restart", "Every broker restarts in turn, and nobody is harmed", "kafka_broker_up", 0, rollingRestart},
		{"truncation", "An unclean election loses 10 records that a group has read", "kafka_consumergroup_truncated_offsets", 0, truncation},
		{"recreate-topic", "A topic is deleted and created again", "kafka_topic_recreations_total", 0, recreateTopic},
	}
}

func findFault(name string) (fault, error) {
	for _, f := range faults() {
		if f.name == name {
			return f, nil
		}
	}
	return fault{}, fmt.Errorf(`there is no fault %q: see "lab faults"`, name)
}

func listFaults(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say(table, "FAULT\tREPEATS\tWHAT HAPPENS\tWATCH")
	for _, f := range faults() {
		repeats := "-"
		if f.rate > 0 {
			repeats = fmt.Sprintf("%g/s", f.rate)
		}
		say(table, "%s\t%s\t%s\t%s", f.name, repeats, f.does, f.watch)
	}
	return table.Flush()
}

// cause runs the fault that the scene names. Whatever the fault started ends with it.
func cause(ctx context.Context, s scene) error {
	f, err := findFault(s.Name)
	switch {
	case err != nil:
		return err
	case !s.broker.IsBroker:
		return fmt.Errorf("node %d is not a broker", s.broker.ID)
	case f.rate == 0 && (s.Count > 0 || s.Rate > 0):
		return fmt.Errorf("%s does not repeat, so it takes no --count or --rate", f.name)
	case s.Rate == 0:
		s.Rate = f.rate
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	say(s.out, "%s. Watch %s.", f.does, f.watch)
	return f.run(ctx, s)
}
