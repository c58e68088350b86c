package explain

// harm says whether a kind of line calls for action.
type harm int

const (
	harmless harm = iota
	usuallyHarmless
	harmlessIfBrief
	cannotTell
	needsAttention
)

// kind is one thing that a line can report, however its author words it.
type kind int

// In the order of the report: within one degree of harm, causes come before their symptoms.
const (
	truncated kind = iota
	topicIDAlternates
	topicIDChanged
	pollTimeout
	sessionTimeout
	rebalanceTimeout
	expelled
	staleController
	unknownLeaderEpoch
	fencedLeaderEpoch
	olderMetadata
	fencedMemberEpoch
	sessionNotFound
	invalidSessionEpoch
	topicIDCutOff
	topicIDFromNull
	memberLeft
	kinds
)

// meaning is what can be said of a kind without a cluster.
type meaning struct {
	title              string
	harm               harm
	why, action, avoid string
}

const neverEditEpochs = "Never edit an epoch, a checkpoint file or the metadata log: no such procedure exists, and it risks data."

func (k kind) meaning() meaning {
	return [kinds]meaning{
		sessionNotFound: {
			title: "FETCH_SESSION_ID_NOT_FOUND", harm: harmlessIfBrief,
			why: "The broker no longer holds this client's fetch session: it restarted, or evicted the session from a full cache. " +
				"The client sends one full fetch and carries on; no record is lost or repeated. " +
				"The client that logs this is the victim, not the cause.",
			action: "Ignore a trickle, or a burst after a restart. If it goes on, give a minute of that broker's request log to epochwatch trace: " +
				"it names the client that leaks sessions, or the max.incremental.fetch.session.cache.slots to set.",
			avoid: "Do not add retries or restart consumers. Sessions have no timeout to tune.",
		},
		invalidSessionEpoch: {
			title: "INVALID_FETCH_SESSION_EPOCH", harm: harmlessIfBrief,
			why: "The broker has the session, but this fetch was out of sequence: a request was repeated, or two threads shared the session. " +
				"The client opens a new session; no record is lost. It has nothing to do with rebalances or leader epochs.",
			action: "Ignore it while commits advance. If it never stops, upgrade the client library (Java before 2.3 has such a race) " +
				"and look for a proxy that drops or repeats requests.",
			avoid: "Do not raise max.incremental.fetch.session.cache.slots: the cache plays no part in this error.",
		},
		topicIDFromNull: {
			title: "Resetting the last seen epoch, from no topic id", harm: usuallyHarmless,
			why: "The client had no id for the topic and has now learnt it. Java clients before 3.5 log this on first sight of each partition, " +
				"later ones when an idle topic returns to their metadata, and librdkafka when debugging. Nothing changed on a broker. " +
				"The line alone does not rule out a re-creation: a client that saw the deletion logs null too.",
			action: "Ignore it if the new id is the same on every line. To be rid of it in Java, upgrade the client, " +
				"or set the logger org.apache.kafka.clients.Metadata to WARN.",
			avoid: neverEditEpochs,
		},
		topicIDCutOff: {
			title: "Resetting the last seen epoch, without its topic ids", harm: cannotTell,
			why: "The client saw a new id for the topic, and forgot the leader epochs that it had kept. Nothing changed on a broker. " +
				"The end of the line decides: \"from null\" is nearly always routine, and \"from\" another id means a re-created topic.",
			action: "Paste the whole line, up to both topic ids.",
			avoid:  neverEditEpochs,
		},
		topicIDChanged: {
			title: "Resetting the last seen epoch, after the topic id changed", harm: needsAttention,
			why: "The topic was deleted and created again, or the client reached another cluster. The client has adjusted by itself, " +
				"but the old records are gone, and offsets that were committed for them mean nothing in the new topic.",
			action: "Find out whether that was intended. Stop each group that holds old offsets and reset them with " +
				"kafka-consumer-groups.sh --reset-offsets, using --dry-run first.",
			avoid: neverEditEpochs,
		},
		topicIDAlternates: {
			title: "Resetting the last seen epoch, with topic ids that alternate", harm: needsAttention,
			why: "The topic id changed and changed back, which re-creating a topic never does. " +
				"Either brokers disagree about the topic, or one bootstrap address leads to two clusters.",
			action: "Check that every address in bootstrap.servers, and each host behind it, belongs to one cluster. " +
				"Then run epochwatch diagnose to look for a stale broker.",
			avoid: neverEditEpochs,
		},
		fencedLeaderEpoch: {
			title: "FENCED_LEADER_EPOCH", harm: harmlessIfBrief,
			why: "The sender's leader epoch is older than the broker's: the partition had an election that the sender has not yet heard of. " +
				"It refreshes its metadata and retries, so a burst after an election is normal.",
			action: "If it lasts minutes, run epochwatch diagnose. If that names a stale broker, restart the broker; " +
				"if brokers agree, restart the client and upgrade it (librdkafka before 2.3 can loop here).",
			avoid: neverEditEpochs,
		},
		unknownLeaderEpoch: {
			title: "UNKNOWN_LEADER_EPOCH", harm: harmlessIfBrief,
			why: "The sender's leader epoch is newer than the broker's: the broker has not yet heard of an election, " +
				"or the sender kept the epoch of a topic that was since re-created. A burst after an election is normal.",
			action: "If it lasts minutes, run epochwatch diagnose. If that names a stale broker, restore its link to the controller " +
				"or restart it; if the topic was re-created, restart the client.",
			avoid: neverEditEpochs,
		},
		olderMetadata: {
			title: "Metadata with an older leader epoch", harm: harmlessIfBrief,
			why: "A broker offered an epoch below the highest that this client has seen, and the client ignored it. That is normal for a moment " +
				"after an election. If it lasts, a broker is stale or the topic was re-created, and the client is stuck.",
			action: "If it lasts minutes, run epochwatch diagnose. Restart the stale broker that it names, or else the client.",
			avoid:  neverEditEpochs,
		},
		staleController: {
			title: "STALE_CONTROLLER_EPOCH", harm: harmlessIfBrief,
			why: "A former controller acted after a new one was elected, and was refused. That is the safeguard working, " +
				"and is expected once after a failover. It happens in ZooKeeper mode only.",
			action: "If it repeats, restart the broker that still acts as the old controller, " +
				"and look for long GC pauses or a poor link to ZooKeeper.",
			avoid: "Never edit or delete the /controller_epoch znode.",
		},
		sessionTimeout: {
			title: "Session timeout", harm: needsAttention,
			why: "No heartbeat got through for the whole session timeout, so the member lost its partitions; records after its last commit " +
				"are read again. The process died, paused or was cut off, or its coordinator did not answer. " +
				"A static member or a Streams application that stops cleanly ends this way too.",
			action: "Look for a kill, a GC pause or a network fault on the member's host at that time. If pauses cannot be avoided, raise " +
				"session.timeout.ms (with group.protocol=consumer, the group's consumer.session.timeout.ms).",
			avoid: "Do not raise heartbeat.interval.ms: that leaves fewer chances per timeout. In Java and librdkafka, slow processing is not the cause.",
		},
		pollTimeout: {
			title: "Poll timeout", harm: needsAttention,
			why: "The application did not call poll() within max.poll.interval.ms, so the consumer left its group. Processing is slow or blocked. " +
				"The batch cannot be committed and is read again, which can repeat for ever.",
			action: "Lower max.poll.records, or raise max.poll.interval.ms above the time that the slowest batch takes.",
			avoid:  "Do not raise session.timeout.ms: heartbeats were arriving.",
		},
		rebalanceTimeout: {
			title: "Rebalance timeout", harm: needsAttention,
			why: "The member did not rejoin, or give up its partitions, within the rebalance timeout, which is its max.poll.interval.ms. " +
				"The rebalance waited that long for it.",
			action: "Find what keeps the member from polling: a slow batch or a slow rebalance listener. Lower max.poll.records.",
			avoid:  "Do not raise session.timeout.ms: it does not govern this wait.",
		},
		expelled: {
			title: "The member is no longer in its group", harm: needsAttention,
			why: "The coordinator had already removed this member, after a session, poll or rebalance timeout; this line does not say which. " +
				"The client rejoins by itself, and records after its last commit are read again.",
			action: "Find the cause in this client's earlier lines, or feed the coordinator's log to epochwatch explain.",
			avoid:  "Do not raise timeouts before you know which one expired.",
		},
		fencedMemberEpoch: {
			title: "FENCED_MEMBER_EPOCH", harm: harmlessIfBrief,
			why: "The member's epoch is not the one that its coordinator expects, often after lost replies. " +
				"It gives up its partitions and rejoins. This is not a timeout: an expired member gets UNKNOWN_MEMBER_ID.",
			action: "If it repeats, check the link to the coordinator, and upgrade the client and the brokers.",
			avoid:  "Do not raise the session timeout.",
		},
		truncated: {
			title: "Log truncation", harm: needsAttention,
			why: "The consumer had read offsets that the partition's new leader does not have, usually after an unclean election. " +
				"Those records are gone from Kafka, and new records reuse their offsets.",
			action: "Run epochwatch diagnose for the offsets lost and the groups that read them, and replay the records from their source.",
			avoid:  "Do not reset the group to the latest offset: it would skip what was written since.",
		},
		memberLeft: {
			title: "A member left its group", harm: harmless,
			why:    "The member announced that it was leaving, as on shutdown or in a deploy. Its partitions move to the others.",
			action: "Nothing, unless nobody stopped it: not every client tells the broker that a poll timeout was its reason.",
		},
	}[k]
}
