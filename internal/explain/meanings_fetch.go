package explain

const neverEditEpochs = "Never edit an epoch, a checkpoint file or the metadata log: no such procedure exists, and it risks data."

// fetchMeaning covers the kinds that are about fetch sessions, offsets, and the epochs of partitions and brokers.
func fetchMeaning(k kind) meaning {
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
		sessionTopicID: {
			title: "FETCH_SESSION_TOPIC_ID_ERROR", harm: harmlessIfBrief,
			why: "The fetch session began with topic ids and went on without them, or the reverse, as can happen during an upgrade. The client " +
				"opens a new session; no record is lost. It does not mean that a topic was re-created.",
			action: "If it goes on after the brokers' upgrade has ended, upgrade the client library.",
		},
		fetchUnanswered: {
			title: "A fetch that got no answer", harm: harmlessIfBrief,
			why: "The connection closed, or the request failed or timed out. The line does not say whether the broker, the network or a pause in " +
				"the client was at fault. The client fetches again; no record is lost. A sessionId of INVALID only means that it had no session " +
				"yet.",
			action: "Ignore it around a broker's restart. If it goes on, read the error that comes with it, and check that broker and the link to it.",
			avoid:  "Do not raise max.incremental.fetch.session.cache.slots: this is not a session error.",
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
		staleBrokerEpoch: {
			title: "Stale broker epoch", harm: harmlessIfBrief,
			why: "STALE_BROKER_EPOCH: a request carried the epoch of another registration of that broker, and was refused. That is expected for a " +
				"moment when a broker restarts. No client is involved.",
			action: "If it goes on, look for two processes with one node.id or broker.id, and stop the older. If there is only one, restart it.",
			avoid:  neverEditEpochs,
		},
		brokerFenced: {
			title: "A broker's session expired", harm: needsAttention,
			why: "The controller heard no heartbeat from the broker for broker.session.timeout.ms and fenced it, so other replicas take over its " +
				"partitions.",
			action: "Look for a kill, a GC pause or a network fault on that broker at that time, and run epochwatch diagnose.",
		},
		truncated: {
			title: "Log truncation", harm: needsAttention,
			why: "The consumer had read offsets that the partition's new leader does not have, usually after an unclean election. " +
				"Those records are gone from Kafka, and new records reuse their offsets.",
			action: "Run epochwatch diagnose for the offsets lost and the groups that read them, and replay the records from their source.",
			avoid:  "Do not reset the group to the latest offset: it would skip what was written since.",
		},
		resetOutOfRange: {
			title: "Offset out of range, and reset", harm: needsAttention,
			why: "The consumer's offset was not in the partition, so it moved to another: records were skipped or will be read again. Retention, a " +
				"truncation and a re-created topic all do this; the line does not say which.",
			action: "Compare the offset with the partition's first and last. If it was below the first, speed up the consumer or lengthen retention. " +
				"Replay what was skipped from its source.",
			avoid: "Do not take a low lag for proof that all is well: a reset to the latest offset clears it.",
		},
		outOfRange: {
			title: "Offset out of range", harm: needsAttention,
			why: "The consumer asked for an offset that the partition does not hold. Retention, a truncation and a re-created topic all do this; " +
				"the line does not say which. With a reset policy, records are skipped or read again. Without one, the consumer stops here.",
			action: "Run epochwatch diagnose. If the consumer has stopped, choose its offset with kafka-consumer-groups.sh --reset-offsets, using " +
				"--dry-run first.",
			avoid: "Do not reset to the latest offset unless the records before it may be skipped.",
		},
		readReplicaBehind: {
			title: "Offset out of range on a read replica", harm: harmlessIfBrief,
			why: "The client was reading from a follower that does not hold the offset, and asks the leader instead. Its offset has not been " +
				"reset.",
			action: "If it keeps coming, check whether that follower is in sync.",
		},
		noCommit: {
			title: "No committed offset", harm: cannotTell,
			why: "The group has no offset for the partition. That is normal for a new group or partition; otherwise its offsets expired or were " +
				"deleted. auto.offset.reset decides where it starts, or that it fails.",
			action: "If the group has read this partition before, check its group.id, and whether it was empty for longer than " +
				"offsets.retention.minutes.",
		},
		offsetReset: {
			title: "Offset reset, cause not shown", harm: cannotTell,
			why: "The consumer moved to a new offset. It does that when it has no commit, when the application seeks to either end, and after an " +
				"offset out of range.",
			action: "Read the line before it. After an offset out of range, records were skipped or will be read again.",
		},
	}[k]
}
