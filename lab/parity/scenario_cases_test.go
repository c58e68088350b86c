package parity

import (
	"strings"
	"time"
)

func fetchSessionScenarios() []scenario {
	const (
		spike, burst       = "KafkaFetchSessionErrorSpike", "KafkaFetchSessionErrorBurst"
		thrashing, refused = "KafkaFetchSessionCacheThrashing", "KafkaFetchSessionsRefused"

		notFound  = `kafka_fetch_session_errors_total{broker="1", error="FETCH_SESSION_ID_NOT_FOUND"}`
		invalid   = `kafka_fetch_session_errors_total{broker="1", error="INVALID_FETCH_SESSION_EPOCH"}`
		started   = `kafka_broker_start_time_seconds{broker="1"}`
		sessions  = `kafka_fetch_sessions{broker="1"}`
		slots     = `kafka_fetch_session_slots{broker="1"}`
		evictions = `kafka_fetch_session_evictions_total{broker="1"}`

		spikeSays = "Broker 1 answers 2.0 fetches a second with FETCH_SESSION_ID_NOT_FOUND."
		advice    = ", where 1 replaces the whole cache every two minutes. Either a client leaks sessions or the cache is too small."
	)
	probes := func(result string) string {
		return `kafka_fetch_session_probes_total{broker="1", result="` + result + `"}`
	}
	// The broker is away for a minute, counts from 0, and then answers 1,000 clients with one error each.
	restart := series{
		notFound: func(m moment) float64 { return jumps(5000, -5000, 0).unreadInFault()(m) + jumps(0, 1000, 100)(m) },
		started:  jumps(faultStart-1e6, 1e6+50, 0).unreadInFault(),
	}
	polled := func(seconds float64, errors signal) series {
		clock := signal(func(m moment) float64 { return faultStart + m.now })
		return series{notFound: errors.polledEvery(seconds), "epochwatch_last_poll_timestamp_seconds": clock.polledEvery(seconds)}
	}
	const scrape = 15 * time.Second
	return []scenario{
		{rule: spike, name: "2 a second", series: series{notFound: counter(0, 2)}, every: 15 * time.Second, says: spikeSays, within: 3 * time.Minute},
		{rule: spike, name: "scraped once a minute", series: series{notFound: counter(0, 2)}, every: time.Minute, says: spikeSays, within: 3 * time.Minute},
		{rule: spike, name: "polled every two minutes", series: series{notFound: counter(0, 2)}, every: 2 * time.Minute, lasts: 6 * time.Minute, says: spikeSays, within: 4 * time.Minute},
		{rule: spike, name: "a poll for each scrape", series: polled(15, counter(0, 2)), every: scrape, says: spikeSays, within: 3 * time.Minute},
		{rule: spike, name: "a poll in four scrapes", series: polled(60, counter(0, 2)), every: scrape, says: spikeSays, within: 3 * time.Minute},
		{rule: spike, name: "a poll in six scrapes", series: polled(90, counter(0, 2)), every: scrape, says: spikeSays, within: 4 * time.Minute},
		{rule: spike, name: "a trickle, polled slowly", series: polled(60, counter(0, 0.9)), every: scrape},
		{rule: spike, name: "a burst across two slow polls", series: polled(60, jumps(0, 15000, 50, 70)), every: scrape},
		{rule: spike, name: "a burst, then polls stop", every: scrape, series: series{
			notFound: jumps(0, 30000, 10), "epochwatch_last_poll_timestamp_seconds": func(m moment) float64 { return faultStart + min(m.now, 15) },
		}},
		{rule: spike, name: "invalid epochs", series: series{invalid: counter(0, 40), notFound: always(0)}, says: "Broker 1 answers 40.0 fetches a second with INVALID_FETCH_SESSION_EPOCH."},
		{rule: spike, name: "a trickle", series: series{notFound: counter(0, 0.8), invalid: counter(0, 0.8)}},
		{rule: spike, name: "a burst of a minute", series: series{notFound: counter(0, 500)}, every: 15 * time.Second, lasts: time.Minute},
		{rule: spike, name: "a burst, then the broker dies", series: series{notFound: counter(0, 500).lostAtEnd()}, lasts: time.Minute},
		{rule: spike, name: "a broker restart", series: restart, lasts: time.Minute},
		{rule: spike, name: "an exporter restart", series: series{notFound: always(90000).unreadInFault()}, lasts: time.Minute},
		{rule: spike, name: "a full cache", series: series{sessions: always(1000), slots: always(1000), evictions: counter(0, 8), notFound: always(0)}},

		{rule: burst, name: "one burst", series: series{notFound: jumps(0, 300, 10), started: always(faultStart - 1e6)}, says: "Broker 1 answered 300 fetches with FETCH_SESSION_ID_NOT_FOUND in 2m."},
		{rule: burst, name: "a trickle", series: series{notFound: counter(0, 0.8)}},
		{rule: burst, name: "a broker restart", series: restart, lasts: time.Minute},

		{rule: thrashing, name: "a flood", series: series{evictions: counter(0, 8), slots: always(1000), sessions: always(990)}, says: "Broker 1 has a session turnover of 0.96" + advice},
		{rule: thrashing, name: "slots unknown", series: series{evictions: counter(0, 8), sessions: always(1000)}, says: "Broker 1 has a session turnover of 0.96" + advice},
		{rule: thrashing, name: "live victims", series: series{evictions: counter(0, 1), slots: always(1000), notFound: counter(0, 0.5)}, says: "Broker 1 has a session turnover of 0.12" + advice},
		{rule: thrashing, name: "routine evictions", series: series{evictions: counter(0, 3), slots: always(1000), sessions: always(1000), notFound: counter(0, 0.05)}},

		{
			rule: refused, name: "all refused", series: series{probes("granted"): counter(0.1, 0), probes("refused"): counter(0, 0.1), probes("throttled"): counter(0, 1)},
			says: "Broker 1 refused 100% of the session probes in 5m. Clients without a session send a full fetch every time.",
		},
		{rule: refused, name: "some shards full", series: series{probes("granted"): counter(0.1, 0.06), probes("refused"): counter(0, 0.04)}},
		{rule: refused, name: "throttled", series: series{probes("granted"): counter(0.1, 0), probes("refused"): always(0), probes("throttled"): counter(0, 0.1)}},
	}
}

func groupScenarios() []scenario {
	const (
		stall, storm, timeouts = "KafkaConsumerGroupStalled", "KafkaRebalanceStorm", "KafkaConsumerSessionTimeouts"
		rejected, dropped      = "KafkaHeartbeatErrors", "KafkaHeartbeatRateDropped"
		lagging, lost          = "KafkaConsumerLagHigh", "KafkaConsumerBehindRetention"
		near, beyond           = "KafkaConsumerNearRetention", "KafkaCommitBeyondLogEnd"
		blocks                 = "KafkaTransactionBlocksConsumers"

		blocking         = `kafka_topic_blocking_transaction_seconds{topic="t"}`
		open             = `kafka_topic_oldest_open_transaction_seconds{topic="t"}`
		transactionsRead = `epochwatch_collector_success{collector="transactions"}`
		excused          = `kafka_consumergroup_lag_excused{consumergroup="g", topic="t", reason=`
		margin           = `kafka_consumergroup_retention_margin_seconds{consumergroup="g", topic="t"}`
		past             = `kafka_consumergroup_offsets_beyond_end{consumergroup="g", topic="t"}`
		lagSum           = `kafka_consumergroup_lag_sum{consumergroup="g", topic="t"}`
		stalled          = `kafka_consumergroup_stalled_partitions{consumergroup="g", topic="t"}`
		lag              = `kafka_consumergroup_max_lag_seconds{consumergroup="g", topic="t"}`
		deleted          = `kafka_consumergroup_unread_deleted_offsets{consumergroup="g", topic="t"}`
		rebalances       = `kafka_consumergroup_rebalances_total{consumergroup="g"}`
		behind           = `kafka_consumergroup_status{consumergroup="g", status="falling_behind"}`
		ok               = `kafka_consumergroup_status{consumergroup="g", status="ok"}`
		info             = `kafka_consumergroup_info{consumergroup="g", type="classic", coordinator="1"}`
		epoch            = `kafka_consumergroup_epoch{consumergroup="g"}`
		expiries         = `kafka_consumergroup_member_departures_total{consumergroup="g", reason="session_timeout"}`
		leaves           = `kafka_consumergroup_member_departures_total{consumergroup="g", reason="left"}`
		completed        = `kafka_broker_group_rebalances_total{broker="1", protocol="classic"}`
		elsewhere        = `kafka_broker_group_rebalances_total{broker="2", protocol="classic"}`
		heartbeats       = `kafka_broker_group_heartbeats_total{broker="1", request="Heartbeat"}`
		heartbeats2      = `kafka_broker_group_heartbeats_total{broker="2", request="Heartbeat"}`
		unknown          = `kafka_broker_group_errors_total{broker="1", request="Heartbeat", error="UNKNOWN_MEMBER_ID"}`
		rejoin           = `kafka_broker_group_errors_total{broker="1", request="Heartbeat", error="REBALANCE_IN_PROGRESS"}`
		commits          = `kafka_broker_group_errors_total{broker="1", request="OffsetCommit", error="UNKNOWN_MEMBER_ID"}`
	)
	inFault, thrice := gauge(absent(), 1), jumps(0, 1, 10, 100, 200)
	otherwise := gauge(1, absent())
	return []scenario{
		{rule: stall, name: "frozen", series: series{stalled: gauge(0, 2)}, says: "Group g makes no progress on 2 partition(s) of t that have records to read."},
		{rule: stall, name: "a slow batch", series: series{stalled: gauge(0, 2)}, lasts: 7 * time.Minute},

		{
			rule: storm, name: "seen in the group", series: series{rebalances: counter(0, 1.0/30), completed: counter(0, 1.0/30), behind: inFault, ok: otherwise, info: always(1)},
			says: "Group g rebalances 2.0 times a minute and is not keeping up.",
		},
		{
			rule: storm, name: "seen only on the coordinator", series: series{rebalances: always(0), completed: counter(0, 0.5), behind: inFault, info: always(1)},
			says: "A storm is suspected: coordinator 1 completes 30.0 rebalances a minute, and one of its groups is falling behind.",
		},
		{rule: storm, name: "the group keeps up", series: series{rebalances: counter(0, 0.5), completed: counter(0, 0.5), ok: always(1), info: always(1)}},
		{rule: storm, name: "a deploy", series: series{rebalances: counter(0, 0.5), completed: counter(0, 0.5), behind: inFault, ok: otherwise, info: always(1)}, lasts: 4 * time.Minute},
		{rule: storm, name: "another coordinator is busy", series: series{rebalances: always(0), elsewhere: counter(0, 0.5), behind: inFault, info: always(1)}},
		{rule: storm, name: "the epoch clears the group", series: series{rebalances: always(0), epoch: always(7), completed: counter(0, 0.5), behind: inFault, info: always(1)}},

		{rule: timeouts, name: "from logs", series: series{expiries: thrice, unknown: thrice, info: always(1)}, says: "Group g lost 3 member(s) to session timeouts in 10m."},
		{rule: timeouts, name: "without logs", series: series{unknown: thrice}, says: "Session timeouts are suspected: coordinator 1 answered 3 heartbeats with UNKNOWN_MEMBER_ID in 10m."},
		{rule: timeouts, name: "two", series: series{expiries: jumps(0, 2, 10)}},
		{rule: timeouts, name: "two without logs", series: series{unknown: jumps(0, 2, 10), commits: jumps(0, 50, 10)}},
		{rule: timeouts, name: "clean leaves", series: series{expiries: always(0), leaves: thrice, info: always(1)}},
		{rule: timeouts, name: "logs explain the heartbeats", series: series{expiries: jumps(0, 1, 10), unknown: jumps(0, 5, 10), info: always(1)}},
		{rule: timeouts, name: "a group left out", selector: `consumergroup!="g"`, series: series{expiries: thrice, unknown: thrice, info: always(1)}},
		{
			rule: timeouts, name: "only another coordinator's log is read",
			series: series{expiries: jumps(0, 1, 10), info: always(1), `kafka_broker_group_errors_total{broker="2", request="Heartbeat", error="UNKNOWN_MEMBER_ID"}`: thrice},
			says:   "Session timeouts are suspected: coordinator 2 answered 3 heartbeats with UNKNOWN_MEMBER_ID in 10m.",
		},

		{rule: rejected, name: "a tenth fail", series: series{heartbeats: counter(10, 10), unknown: counter(0, 1)}, says: "Broker 1 rejected 10% of its group heartbeats in 5m."},
		{rule: rejected, name: "a few fail", series: series{heartbeats: counter(10, 10), unknown: counter(0, 0.4), rejoin: counter(0, 5), commits: counter(0, 5)}},
		{rule: rejected, name: "a coordinator moves", series: series{heartbeats: counter(10, 10), unknown: counter(0, 10)}, lasts: time.Minute},

		{rule: dropped, name: "most stop", series: series{heartbeats: counter(10, 2)}, says: "The cluster receives 80% fewer group heartbeats than 30m ago."},
		{rule: dropped, name: "some stop", series: series{heartbeats: counter(10, 6)}},
		{rule: dropped, name: "one of two consumers stops", series: series{heartbeats: counter(0.6, 0.2)}},
		{rule: dropped, name: "groups move", series: series{heartbeats: counter(10, 0), heartbeats2: counter(1, 11)}},
		{
			rule: dropped, name: "a broker is unread", lasts: 25 * time.Minute,
			series: series{heartbeats: counter(10, 10).unreadInFault(), heartbeats2: counter(2, 2), `kafka_broker_metrics_up{broker="1"}`: gauge(1, 0)},
		},

		{rule: lagging, name: "behind", series: series{lag: gauge(1, 390)}, says: "The oldest record of t that group g has not read is 6m 30s old."},
		{rule: lagging, name: "a little behind", series: series{lag: gauge(1, 290)}},
		{rule: lagging, name: "catches up", series: series{lag: gauge(1, 9000)}, lasts: 9 * time.Minute},
		{rule: lagging, name: "a job at rest", series: series{lag: gauge(1, 9000), excused + `"rhythm"}`: always(1)}},
		{rule: lagging, name: "a topic that was left", series: series{lag: gauge(1, 9000), excused + `"retired"}`: always(1)}},

		{
			rule: near, name: "half an hour left", series: series{margin: gauge(absent(), 1800), lag: always(1), stalled: always(0)},
			says: "Records of t that group g has not read may be deleted in 30m 0s.",
		},
		{rule: near, name: "over an hour left", series: series{margin: gauge(absent(), 3700), lag: always(1), stalled: always(0)}},

		{
			rule: beyond, name: "past the end", series: series{past: gauge(absent(), 8000), lagSum: gauge(0, -8000)},
			says: "The commits of group g lie 8000 offset(s) past the end of t, so it may skip records.",
		},
		{rule: beyond, name: "after a cut", series: series{past: gauge(absent(), 8000), lagSum: gauge(0, -8000), `kafka_topic_truncated_offsets{topic="t"}`: inFault}},

		{
			rule: blocks, name: "a group waits", series: series{blocking: gauge(absent(), 400), open: gauge(absent(), 400), transactionsRead: always(1)},
			says: "A transaction on t has been open for 6m 40s, and a consumer group waits behind it.",
		},
		{rule: blocks, name: "nobody waits", series: series{blocking: gauge(absent(), 0), open: gauge(absent(), 4000), transactionsRead: always(1)}},

		{
			rule: stall, name: "an id that is long and not plain",
			series: series{`kafka_consumergroup_stalled_partitions{consumergroup="a\nb\x1b\u202e` + strings.Repeat("é", 30000) + `", topic="t"}`: gauge(0, 1)},
			says:   "Group a?b??" + strings.Repeat("é", 195) + " makes no progress on 1 partition(s) of t that have records to read.",
		},

		{rule: lost, name: "deleted", series: series{deleted: gauge(0, 1500000)}, says: "1500000 offset(s) of t were deleted before group g read them."},
		{rule: lost, name: "one poll", series: series{deleted: gauge(0, 5)}, lasts: 30 * time.Second},
	}
}

func epochScenarios() []scenario {
	const (
		mismatch, truncated = "KafkaLeaderEpochMismatch", "KafkaLogTruncated"
		missing, flapping   = "KafkaControllerMissing", "KafkaControllerFlapping"
		refusals, churn     = "KafkaEpochErrorsSustained", "KafkaLeaderEpochChurn"
		dissent, recreated  = "KafkaControllerEpochMismatch", "KafkaTopicRecreated"

		stale       = `kafka_broker_leader_epoch_mismatches{broker="1"}`
		lost        = `kafka_topic_truncated_offsets{topic="t"}`
		truncations = `kafka_topic_truncations_total{topic="t"}`
		unclean     = `kafka_unclean_election_verdicts_total{reason="out_of_sync"}`
		doubtful    = `kafka_unclean_election_verdicts_total{reason="doubtful"}`
		sole        = `kafka_unclean_election_verdicts_total{reason="only_replica"}`
		suspected   = "KafkaLogTruncationSuspected"
		fenced      = `kafka_epoch_errors_total{broker="1", request="Fetch", error="FENCED_LEADER_EPOCH"}`
		steps       = `kafka_topic_leader_epoch_changes_total{topic="t"}`
		partitions  = `kafka_topic_partitions{topic="t"}`
		recreations = `kafka_topic_recreations_total{topic="t"}`
		epoch, id   = `kafka_controller_epoch`, `kafka_controller_id`
		itsEpoch    = `kafka_broker_controller_epoch{broker="1"}`

		flappingSays = "A new controller was elected 4 times in 10m, more than restarts explain."
	)
	once, elections := jumps(0, 1, 10), []float64{10, 70, 130, 190}
	roll := series{epoch: jumps(1, 1, elections...)}
	for i, broker := range []string{"1", "2", "3", "4"} {
		roll[`kafka_broker_start_time_seconds{broker="`+broker+`"}`] = jumps(1, 1e6, elections[i])
	}
	return []scenario{
		{
			rule: mismatch, name: "stale", series: series{stale: gauge(0, 12)},
			says: "Broker 1 trails the cluster's leader epoch on 12 partition(s), so it may send clients to the wrong leader.",
		},
		{rule: mismatch, name: "catches up", series: series{stale: gauge(0, 12)}, lasts: 90 * time.Second},

		{rule: truncated, name: "measured", series: series{lost: gauge(absent(), 10), truncations: once, unclean: once}, says: "t lost at least 10 offset(s) to truncation."},
		{rule: truncated, name: "only counted", series: series{truncations: once}, says: "t was truncated within the last 1h."},
		{rule: truncated, name: "an unclean election", series: series{truncations: always(0), unclean: once}, says: "The controller held 1 unclean leader election(s) in 1h, so records may be lost."},
		{rule: truncated, name: "weak signs", series: series{doubtful: once, sole: once}},
		{rule: truncated, name: "a topic left out", selector: `topic!="t"`, series: series{lost: gauge(absent(), 10), truncations: once, unclean: once}},
		{rule: truncated, name: "old counts, then restarts", series: series{truncations: jumps(2, -2, 10), unclean: jumps(3, -3, 10)}},

		{
			rule: suspected, name: "a commit", series: series{`kafka_topic_suspected_truncated_offsets{topic="t"}`: gauge(absent(), 10)},
			says: "A loss is suspected: a commit on t lies 10 offset(s) beyond the end of its leader epoch.",
		},
		{rule: suspected, name: "an only replica", series: series{sole: once}, says: "A loss is suspected: 1 partition(s) with one replica came back after a crash."},
		{rule: suspected, name: "a measured cut", series: series{lost: gauge(absent(), 10), truncations: once, doubtful: once}},

		{rule: missing, name: "no quorum", series: series{"kafka_controller_elected": gauge(1, 0)}, says: "No reachable broker finds a controller. Until one is elected, no failed leader can be replaced."},
		{rule: missing, name: "a failover", series: series{"kafka_controller_elected": gauge(1, 0)}, lasts: time.Minute},
		{rule: missing, name: "may not ask", series: series{"kafka_controller_elected": gauge(1, absent())}},

		{rule: flapping, name: "four elections", series: series{epoch: jumps(1, 3, elections...), id: always(1)}, says: flappingSays},
		{rule: flapping, name: "no epoch known", series: series{id: jumps(1, 1, elections...)}, says: flappingSays},
		{rule: flapping, name: "one node keeps crashing", series: series{epoch: jumps(1, 1, elections...), `kafka_broker_up{broker="1"}`: gauge(1, 0)}, says: flappingSays},
		{rule: flapping, name: "one failover of many epochs", series: series{epoch: jumps(1, 40, 10)}},
		{rule: flapping, name: "a roll of three unseen controllers", series: series{epoch: jumps(1, 1, elections[:3]...)}},
		{rule: flapping, name: "a roll of four nodes", series: roll},

		{rule: refusals, name: "a loop", series: series{fenced: counter(0, 50)}, says: "Broker 1 answers Fetch with FENCED_LEADER_EPOCH 50.0 times a second."},
		{rule: refusals, name: "an election", series: series{fenced: counter(0, 500)}, lasts: time.Minute},

		{rule: churn, name: "a step a minute", series: series{steps: counter(0, 0.1), partitions: always(6)}, says: "The leader epochs of t rose by 10.0 per partition in 10m."},
		{rule: churn, name: "a large topic", series: series{steps: counter(0, 0.1), partitions: always(60)}},
		{rule: churn, name: "a quick roll", series: series{steps: jumps(0, 12, 10, 130, 250), partitions: always(6)}},

		{rule: dissent, name: "KRaft", series: series{id: always(2), epoch: jumps(5, 2, 0), itsEpoch: func(m moment) float64 { return jumps(5, 2, m.end)(m) }}, says: "Node 1 is 2 away from the cluster's controller epoch."},
		{rule: dissent, name: "ZooKeeper", series: series{id: always(2), `kafka_broker_controller_id{broker="1"}`: gauge(2, 1)}, says: "Node 1 names another controller than the cluster does."},
		{rule: dissent, name: "learns a little later", series: series{id: always(2), epoch: jumps(5, 1, 0), itsEpoch: jumps(5, 1, 120)}},

		{rule: recreated, name: "a new id", series: series{recreations: once}, says: "t came back with a new topic id 1 time(s) in 15m. Its old records and commits are gone."},
		{rule: recreated, name: "an exporter restart", series: series{recreations: jumps(4, -4, 10)}},
	}
}

func clusterScenarios() []scenario {
	const (
		unreachable, offline = "KafkaUnreachable", "KafkaPartitionsOffline"
		down, behind         = "KafkaBrokerDown", "KafkaUnderReplicated"
		incomplete, dead     = "KafkaMonitoringIncomplete", "EpochwatchDown"

		up         = `kafka_up`
		broker     = `kafka_broker_up{broker="1"}`
		mbeans     = `kafka_broker_metrics_up{broker="1"}`
		collector  = `epochwatch_collector_success{collector="groups"}`
		leaderless = `kafka_topic_offline_partitions{topic="t"}`
		outOfSync  = `kafka_topic_under_replicated_partitions{topic="t"}`
		blind      = ", so some alerts cannot fire."
	)
	fails := gauge(1, 0)
	lastPoll := gauge(2*faultStart, faultStart) // in health, never older than the clock
	onlyNextDoor := func(m moment) float64 {    // the healthy neighbour lives a day earlier
		if m.now < -1e4 {
			return 1
		}
		return absent()
	}
	return []scenario{
		{rule: unreachable, name: "down", series: series{up: fails}, says: "No broker answers epochwatch. Either the cluster is down, or it runs unwatched."},
		{rule: unreachable, name: "a blip", series: series{up: fails}, lasts: 90 * time.Second},

		{rule: offline, name: "no leader", series: series{leaderless: gauge(0, 3)}, says: "3 partition(s) of t can be neither read nor written."},
		{rule: offline, name: "an election", series: series{leaderless: gauge(0, 3)}, lasts: time.Minute},

		{rule: down, name: "down", series: series{broker: fails, up: always(1)}, says: "Broker 1 does not answer, while others do."},
		{rule: down, name: "a restart", series: series{broker: fails, up: always(1)}, lasts: 4 * time.Minute},
		{rule: down, name: "all are down", series: series{broker: fails, up: fails}},

		{rule: behind, name: "out of sync", series: series{outOfSync: gauge(0, 4)}, says: "4 partition(s) of t have a replica out of sync."},
		{rule: behind, name: "a restart", series: series{outOfSync: gauge(0, 4)}, lasts: 10 * time.Minute},

		{rule: incomplete, name: "a collector", series: series{collector: fails}, says: "The groups collector cannot read everything" + blind},
		{rule: incomplete, name: "JMX", series: series{mbeans: fails, broker: always(1)}, says: "The MBeans of node 1 cannot be read" + blind},
		{rule: incomplete, name: "a consumer", series: series{`kafka_client_metrics_up{target="app:9999"}`: fails}, says: "The MBeans of the consumer at app:9999 cannot be read" + blind},
		{rule: incomplete, name: "a limit", series: series{`epochwatch_limit_dropped{limit="groups"}`: gauge(0, 40)}, says: "The groups limit left out 40 item(s)" + blind},
		{rule: incomplete, name: "never configured", series: series{up: always(1), broker: always(1)}},
		{rule: incomplete, name: "the broker is down", series: series{mbeans: fails, broker: fails}},
		{rule: incomplete, name: "the cluster is down", series: series{collector: fails, up: fails}},

		{
			rule: "EpochwatchClustersUnnamed", name: "two ids", series: series{`kafka_cluster_info{cluster_id="a"}`: always(1), `kafka_cluster_info{cluster_id="b"}`: gauge(absent(), 1)},
			says: "Job epochwatch holds 2 Kafka cluster ids under the name sick. Give each cluster its own, with --kafka.cluster or name: in the config file.",
		},
		{rule: "EpochwatchClustersUnnamed", name: "replicas", series: series{`kafka_cluster_info{cluster_id="a"}`: always(1)}},

		{rule: dead, name: "scrapes fail", series: series{up: always(1).unreadInFault(), "up": fails}, says: "No epochwatch of job epochwatch reports on this cluster, so no Kafka alert can fire.", within: 6 * time.Minute},
		{rule: dead, name: "gone from discovery", series: series{up: always(1).unreadInFault()}, says: "No epochwatch of job epochwatch reports on this cluster, so no Kafka alert can fire."},
		{rule: dead, name: "never scraped", series: series{"up": fails}, says: "No epochwatch of job epochwatch reports on this cluster, so no Kafka alert can fire."},
		{rule: dead, name: "never started, in a shared job", series: series{up: onlyNextDoor, "up": fails}, says: "No epochwatch of job epochwatch reports on this cluster, so no Kafka alert can fire."},
		{rule: dead, name: "one replica of two", series: series{`kafka_up{replica="1"}`: always(1), `up{replica="1"}`: always(1), `up{replica="2"}`: fails}},
		{rule: dead, name: "polls stopped", series: series{up: always(1), "epochwatch_last_poll_timestamp_seconds": lastPoll}, says: "The last poll finished 15m 30s ago, so no Kafka alert can fire."},
		{rule: dead, name: "a restart", series: series{up: always(1).unreadInFault(), "up": fails}, lasts: 3 * time.Minute},
		{rule: dead, name: "Kafka is down", series: series{up: fails, "up": always(1)}},
	}
}
