package explain

// followerMeaning covers the kinds that a replica fetcher logs. It is empty for the others.
func followerMeaning(k kind) meaning {
	return [kinds]meaning{
		sessionNotFound: {
			title: "FETCH_SESSION_ID_NOT_FOUND on a follower", harm: harmlessIfBrief,
			why: "The leader no longer holds this follower's fetch session: it restarted, or evicted the session from a full cache. The follower " +
				"sends one full fetch and carries on.",
			action: "Ignore a burst after a restart. If it goes on, give a minute of the leader's request log to epochwatch trace.",
		},
		invalidSessionEpoch: {
			title: "INVALID_FETCH_SESSION_EPOCH on a follower", harm: harmlessIfBrief,
			why:    "The leader has this follower's session, but a fetch was out of sequence. The follower opens a new session; no record is lost.",
			action: "If it goes on, check the link between the two brokers.",
			avoid:  "Do not raise max.incremental.fetch.session.cache.slots: the cache plays no part in this error.",
		},
		sessionTopicID: {
			title: "FETCH_SESSION_TOPIC_ID_ERROR on a follower", harm: harmlessIfBrief,
			why: "The follower's session began with topic ids and went on without them, or the reverse, as can happen during an upgrade. It opens " +
				"a new session.",
			action: "If it goes on, run epochwatch diagnose, and check that the follower stays in sync.",
		},
		fetchUnanswered: {
			title: "A fetch that got no answer, on a follower", harm: harmlessIfBrief,
			why:    "A broker's fetch from a leader failed or timed out, as it does while that leader restarts. The follower tries again.",
			action: "If it goes on, check the leader and the link between the two brokers: the follower will drop out of sync.",
		},
		fencedLeaderEpoch: {
			title: "FENCED_LEADER_EPOCH on a follower", harm: harmlessIfBrief,
			why: "The follower has the older leader epoch: the partition had an election that this broker has not yet heard of. It resumes when " +
				"the controller tells it. No client is involved.",
			action: "If it lasts minutes, run epochwatch diagnose, and check the follower's link to the controller.",
			avoid:  neverEditEpochs,
		},
		unknownLeaderEpoch: {
			title: "UNKNOWN_LEADER_EPOCH on a follower", harm: harmlessIfBrief,
			why: "The follower has the newer leader epoch: the leader has not yet heard of an election or a reassignment. The follower retries. No " +
				"client is involved.",
			action: "If it lasts minutes, run epochwatch diagnose, and check the leader's link to the controller.",
			avoid:  neverEditEpochs,
		},
		followerTruncated: {
			title: "A follower aligned its log with the leader", harm: usuallyHarmless,
			why: "The follower cut its log back, or moved its fetch offset, to match the leader. That is routine after an election or a long stop. " +
				"The line does not show that committed records were lost, and no consumer's offset was reset.",
			action: "Nothing, unless an election was unclean: epochwatch diagnose looks for lost offsets.",
			avoid:  neverEditEpochs,
		},
	}[k]
}
