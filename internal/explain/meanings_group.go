package explain

// groupMeaning covers the kinds that are about a group and its members.
func groupMeaning(k kind) meaning {
	return [kinds]meaning{
		sessionTimeout: {
			title: "Session timeout", harm: needsAttention,
			why: "No heartbeat got through for the whole session timeout, so the member loses its partitions; records after its last commit are " +
				"read again. The process died, paused or was cut off, or its coordinator did not answer. A static member or a Streams application " +
				"that stops cleanly ends this way too.",
			action: "Look for a kill, a GC pause or a network fault on the member's host at that time; in KafkaJS and aiokafka, also for a handler " +
				"that blocks. If pauses cannot be avoided, raise session.timeout.ms (with group.protocol=consumer, the group's " +
				"consumer.session.timeout.ms).",
			avoid: "Do not raise heartbeat.interval.ms: that leaves fewer chances per timeout. In Java and librdkafka, slow processing is not the " +
				"cause.",
		},
		pollTimeout: {
			title: "Poll timeout", harm: needsAttention,
			why: "The application did not call poll() within max.poll.interval.ms, so the consumer left its group. Processing is slow or blocked. " +
				"The batch cannot be committed and is read again, which can repeat for ever.",
			action: "Lower max.poll.records, or raise max.poll.interval.ms above the time that the slowest batch takes.",
			avoid:  "Do not raise session.timeout.ms: heartbeats were arriving.",
		},
		workerPollTimeout: {
			title: "Poll timeout of a Connect worker", harm: needsAttention,
			why: "The worker's herder thread was busy for longer than rebalance.timeout.ms, so the worker left its Connect cluster. Its connectors " +
				"and tasks are assigned again.",
			action: "Look for a connector or task that is slow to start or stop, or a slow read of the config topic. If that time is needed, raise " +
				"rebalance.timeout.ms in the worker's configuration.",
			avoid: "Do not tune the consumers of sink tasks: this is the workers' own group.",
		},
		workerCutOff: {
			title: "A Connect worker lost its coordinator", harm: needsAttention,
			why:    "The worker could not reach its group's coordinator, and stops its connectors and tasks until it has rejoined.",
			action: "Check that the brokers were up at that time, and that the worker could reach them.",
		},
		rebalanceTimeout: {
			title: "Rebalance timeout", harm: needsAttention,
			why: "The member did not rejoin, or give up its partitions, within the rebalance timeout, which in most clients is max.poll.interval.ms. " +
				"The rebalance waited that long for it.",
			action: "Find what keeps the member from polling: a slow batch or a slow rebalance listener. Lower max.poll.records.",
			avoid:  "Do not raise session.timeout.ms: it does not govern this wait.",
		},
		expelled: {
			title: "The member is no longer in its group", harm: needsAttention,
			why: "The coordinator had already removed this member. A timeout does that, and so does an operator; this line does not say which. The " +
				"client rejoins by itself, and records after its last commit are read again.",
			action: "Find the cause in this client's earlier lines, or feed the coordinator's log to epochwatch explain.",
			avoid:  "Do not raise timeouts before you know which one expired.",
		},
		illegalGeneration: {
			title: "Illegal generation", harm: needsAttention,
			why: "ILLEGAL_GENERATION: the request came from a generation that the group has left behind, so the member missed a rebalance. The " +
				"line does not say why. The member rejoins; if a commit was refused, its records are read again.",
			action: "One during a deploy needs nothing. If it repeats, feed the coordinator's log to epochwatch explain to see what starts the " +
				"rebalances.",
			avoid: "Do not raise timeouts before you know which one expired.",
		},
		lostGeneration: {
			title: "The group went on without this member, cause not shown", harm: needsAttention,
			why: "The member lost its partitions or could not commit, so records after its last commit are read again. The line does not prove a " +
				"cause: the stock text of a failed commit blames slow polling, but follows any lost generation.",
			action: "Find the cause in this client's earlier lines, or feed the coordinator's log to epochwatch explain.",
			avoid:  "Do not raise timeouts before you know which one expired.",
		},
		notActive: {
			title: "A commit outside an active group, cause not shown", harm: cannotTell,
			why: "The client did not complete a commit, because it was not a settled member at that moment. That happens during an ordinary " +
				"rebalance too, so the line does not prove that the member was removed.",
			action: "Ignore it if the client rejoins and commits. Otherwise read its earlier lines, or feed the coordinator's log to epochwatch " +
				"explain.",
			avoid: "Do not raise timeouts before you know which one expired.",
		},
		rebalancing: {
			title: "Rebalance in progress", harm: harmlessIfBrief,
			why: "The group is sharing out its work again, and its members rejoin. That is normal when a member joins or goes, or a subscription " +
				"changes. A commit that is refused meanwhile can be tried again.",
			action: "Ignore it around a deploy. If it keeps coming, read the reasons in the coordinator's \"Preparing to rebalance\" lines, " +
				"and feed that log to epochwatch explain to find timeouts.",
			avoid: "Do not restart the members: each restart starts another rebalance.",
		},
		fencedInstance: {
			title: "FENCED_INSTANCE_ID", harm: needsAttention,
			why:    "Another member has joined with this group.instance.id and taken this one's place. Most clients do not recover from it.",
			action: "Give each running consumer its own group.instance.id, and stop an old process before its replacement starts.",
			avoid:  "Do not restart it while the other runs: they would fence each other in turn.",
		},
		unreleasedInstance: {
			title: "UNRELEASED_INSTANCE_ID", harm: harmlessIfBrief,
			why: "Another member still holds this group.instance.id, so this one may not join. After a crash, that lasts until the old session " +
				"expires.",
			action: "Start the consumer again after one session timeout. If it is still refused, find the other process with that id.",
		},
		joinRefused: {
			title: "The group refuses this member", harm: needsAttention,
			why: "The error names the setting at fault: a session timeout outside the broker's range, no protocol or assignor in common with the " +
				"other members, or a group that is full.",
			action: "Compare session.timeout.ms with the broker's group.min.session.timeout.ms and group.max.session.timeout.ms, the assignors with " +
				"those of the other members, or the group's size with group.max.size.",
		},
		coordinatorLost: {
			title: "The coordinator moved or is not available", harm: harmlessIfBrief,
			why: "The client's coordinator did not answer, is loading, or is now another broker. That is normal while brokers restart. The client " +
				"looks it up again and retries.",
			action: "If it lasts minutes, run epochwatch diagnose, and check that the client can reach every broker's advertised address.",
		},
		fencedMemberEpoch: {
			title: "FENCED_MEMBER_EPOCH", harm: harmlessIfBrief,
			why: "The member's epoch is not the one that its coordinator expects, often after lost replies. " +
				"It gives up its partitions and rejoins. This is not a timeout: an expired member gets UNKNOWN_MEMBER_ID.",
			action: "If it repeats, check the link to the coordinator, and upgrade the client and the brokers.",
			avoid:  "Do not raise the session timeout.",
		},
		staleMemberEpoch: {
			title: "STALE_MEMBER_EPOCH", harm: harmlessIfBrief,
			why: "A request about offsets carried an older member epoch, as happens while an assignment changes. The next heartbeat brings the new " +
				"epoch.",
			action: "Retry the commit if the client does not. If it keeps coming, find what keeps changing the group.",
			avoid:  "Do not raise the session timeout.",
		},
		memberIDRequired: {
			title: "MEMBER_ID_REQUIRED", harm: harmless,
			why: "The coordinator answers a new member's first join with this error and an id, and the client joins again with that id. Every " +
				"start does this.",
			action: "Nothing.",
		},
		leaving: {
			title: "The member is leaving its group, cause not shown", harm: cannotTell,
			why:    "The client leaves when it closes, when it unsubscribes and after a poll timeout. This line does not say which.",
			action: "Ignore it if the application was stopping. Otherwise read the lines just before it.",
		},
		memberLeft: {
			title: "A member left its group", harm: harmless,
			why:    "The member announced that it was leaving, as on shutdown or in a deploy. Its partitions move to the others.",
			action: "Nothing, unless nobody stopped it: not every client tells the broker that a poll timeout was its reason.",
		},
	}[k]
}
