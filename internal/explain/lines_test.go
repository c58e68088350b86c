package explain

import "slices"

type known struct {
	line  string
	kind  kind
	names string
}

const (
	rdkafka = "%4|1745333196.160|FETCH|rdkafka#consumer-1| [thrd:main]: "
	worker  = "[Worker clientId=connect-1, groupId=pipes] "
	fetcher = "[ReplicaFetcher replicaId=3, leaderId=2, fetcherId=0] "
	follows = "broker 3 (follower), broker 2 (leader)"
)

// knownLines follow the format strings in each client's source. Names and numbers are made up.
func knownLines() []known {
	return slices.Concat(javaAndLibrdkafkaLines(), goLines(), pythonLines(), nodeLines())
}

func javaAndLibrdkafkaLines() []known {
	return []known{
		{evicted, sessionNotFound, "broker 2"},
		{consumer + "Node 3 returned a FETCH_SESSION_ID_NOT_FOUND error; the fetch session 81 was likely evicted from the broker's fetch session cache.", sessionNotFound, "broker 3"},
		{"[ReplicaFetcher replicaId=1, leaderId=3, fetcherId=0] Node 3 was unable to process the fetch request with (sessionId=8, epoch=2): INVALID_FETCH_SESSION_EPOCH.", invalidSessionEpoch, "broker 1 (follower), broker 3 (leader)"},
		{"Session error for 81: no such session ID found.", sessionNotFound, ""},
		{"Session error for 81: expected epoch 4, but got 9 instead.", invalidSessionEpoch, ""},
		{"Incremental fetch session 81 expected epoch 4, but got 5. Possible duplicate request.", invalidSessionEpoch, ""},
		{rdkafka + "Fetch failed: Broker: The fetch session epoch is invalid", invalidSessionEpoch, ""},
		{reset("null", idA), topicIDFromNull, "topic orders, id null to " + idA},
		{reset(idA, idB), topicIDChanged, "topic orders, id " + idA + " to " + idB},
		{rdkafka + "Topic orders changed id from AAAAAAAAAAAAAAAAAAAAAA to " + idA, topicIDFromNull, "topic orders, id null to " + idA},
		{rdkafka + "Topic orders changed id from " + idA + " to PlnrjMKIRhmewOOZ0/ZY+g", topicIDChanged, "topic orders, id " + idA + " to PlnrjMKIRhmewOOZ0_ZY-g"},
		{"Resetting the last seen epoch of partition my-topic-2-10", topicIDCutOff, "topic my-topic-2"},
		{fenced, fencedLeaderEpoch, "group shop, partition orders-0"},
		{consumer + "Attempt to fetch offsets for partition orders-1 failed due to FENCED_LEADER_EPOCH, retrying.", fencedLeaderEpoch, "group shop, partition orders-1"},
		{"[ReplicaFetcher replicaId=1, leaderId=3, fetcherId=0] Partition orders-4 has an older epoch (6) than the current leader.", fencedLeaderEpoch, "broker 1 (follower), broker 3 (leader), partition orders-4"},
		{rdkafka + "orders [3]: Fetch backoff for 500ms: Broker: Leader epoch is older than broker epoch", fencedLeaderEpoch, "partition orders-3"},
		{rdkafka + "k:9092/3: orders [0]: Fetch failed at offset 60 (leader epoch 2): FENCED_LEADER_EPOCH", fencedLeaderEpoch, "partition orders-0"},
		{rdkafka + "Broker: Leader epoch is newer than broker epoch", unknownLeaderEpoch, ""},
		{consumer + "Received unknown leader epoch error in fetch for partition orders-0.", unknownLeaderEpoch, "group shop, partition orders-0"},
		{"Got metadata for an older epoch 0 (current is 7) for partition orders-0, not updating", olderMetadata, "partition orders-0"},
		{zombie, staleController, "broker 2"},
		{"org.apache.kafka.common.errors.ControllerMovedException: Controller moved to another broker", staleController, ""},
		{expired, sessionTimeout, "broker 1, group shop"},
		{"[GroupId shop] Member Zm9v fenced from the group because the member session expired.", sessionTimeout, "group shop"},
		{"Preparing to rebalance group shop in state Stable with old generation 3 (reason: removing member " + member + " on heartbeat expiration).", sessionTimeout, "group shop"},
		{consumer + "Group coordinator k:9092 (id: 2147483646 rack: null) is unavailable or invalid due to cause: session timed out without receiving a heartbeat response.", sessionTimeout, "group shop"},
		{rdkafka + "Consumer group session timed out (in join-state steady) after 45018 ms without a successful response from the group coordinator (broker 2, last error was Success)", sessionTimeout, "broker 2"},
		{consumer + "consumer poll timeout has expired. This means the time between subsequent calls to poll() was longer than the configured max.poll.interval.ms", pollTimeout, "group shop"},
		{rdkafka + "Application maximum poll interval (300000ms) exceeded by 348ms (adjust max.poll.interval.ms for long-running message processing): leaving group", pollTimeout, ""},
		{"[Group shop] Member " + member + " has left group through explicit `LeaveGroup` request; client reason: consumer poll timeout has expired.", pollTimeout, "group shop"},
		{"[Group shop] Member " + member + " has left group through explicit `LeaveGroup` request; client reason: the consumer is being closed", memberLeft, "group shop"},
		{"Group shop removed dynamic members who haven't joined: [" + member + "]", rebalanceTimeout, "group shop"},
		{consumer + "Attempt to heartbeat with Generation{generationId=3} and group instance id Optional.empty failed due to UNKNOWN_MEMBER_ID, resetting generation", expelled, "group shop"},
		{rdkafka + "ConsumerGroupHeartbeat failed due to: Broker: Unknown member: will rejoin the group", expelled, ""},
		{rdkafka + `Group "shop": current assignment of 1 partition(s) lost: member fenced - rejoining: revoking incremental assignment`, expelled, "group shop"},
		{consumer + "ConsumerGroupHeartbeat failed for member Zm9v because epoch 4 is fenced.", fencedMemberEpoch, "group shop"},
		{consumer + "Truncation detected for partition orders-0 at offset FetchPosition{offset=20}, resetting offset", truncated, "group shop, partition orders-0"},

		{consumer + "Error sending fetch request (sessionId=INVALID, epoch=INITIAL) to node 2: org.apache.kafka.common.errors.DisconnectException.", fetchUnanswered, "broker 2"},
		{consumer + "Node 2 was unable to process the fetch request with (sessionId=8, epoch=2): FETCH_SESSION_TOPIC_ID_ERROR.", sessionTopicID, "broker 2"},
		{consumer + "Failing OffsetCommit request since the consumer is not part of an active group", notActive, "group shop"},
		{"CommitFailedException: Commit cannot be completed since the group has already rebalanced and assigned the partitions to another member.", lostGeneration, ""},
		{consumer + "Offset commit failed: Commit cannot be completed since the group has already rebalanced and assigned the partitions to another member. This means that the time between subsequent calls to poll() was longer than the configured max.poll.interval.ms", lostGeneration, "group shop"},
		{"Offset commit cannot be completed since the consumer is not part of an active group for auto partition assignment; it is likely that the consumer was kicked out of the group.", lostGeneration, ""},
		{consumer + "Lost previously assigned partitions orders-0", lostGeneration, "group shop"},
		{consumer + "Member Zm9v with epoch 4 transitioned from STABLE to FENCED.", lostGeneration, "group shop"},
		{consumer + "Time between subsequent calls to poll() was longer than the configured max.poll.interval.ms, exceeded approximately by 40 ms. Member Zm9v will rejoin the group now.", pollTimeout, "group shop"},
		{consumer + "Member " + member + " sending LeaveGroup request to coordinator k:9092 (id: 2147483646 rack: null) due to consumer poll timeout has expired.", pollTimeout, "group shop"},
		{consumer + "Member " + member + " sending LeaveGroup request to coordinator k:9092 (id: 2147483646 rack: null) due to the consumer is being closed", memberLeft, "group shop"},
		{consumer + "Request joining group due to: consumer pro-actively leaving the group", leaving, "group shop"},
		{consumer + "Request joining group due to: group is already rebalancing", rebalancing, "group shop"},
		{consumer + "Request joining group due to: rebalance failed due to 'The group member needs to have a valid member id before actually entering a consumer group.' (MemberIdRequiredException)", memberIDRequired, "group shop"},
		{consumer + "Attempt to heartbeat with stale Generation{generationId=3} and group instance id Optional.empty failed due to UNKNOWN_MEMBER_ID, ignoring the error", rebalancing, "group shop"},
		{consumer + "SyncGroup failed: The group began another rebalance. Need to re-join the group.", rebalancing, "group shop"},
		{consumer + "JoinGroup failed: The group instance id Optional[pod-0] has been fenced by another instance.", fencedInstance, "group shop"},
		{consumer + "ConsumerGroupHeartbeat failed due to unreleased instance id pod-0: held", unreleasedInstance, "group shop"},
		{consumer + "ConsumerGroupHeartbeat failed because member Zm9v is unknown.", expelled, "group shop"},
		{consumer + "OffsetCommit failed for member Zm9v with stale member epoch error. Last epoch sent: 4", staleMemberEpoch, "group shop"},
		{consumer + "JoinGroup failed due to fatal error: The session timeout is not within the range allowed by the broker", joinRefused, "group shop"},
		{consumer + "Group coordinator k:9092 (id: 2147483646 rack: null) is unavailable or invalid due to cause: error response NOT_COORDINATOR.", coordinatorLost, "group shop"},
		{consumer + "Received HEARTBEAT response from node 2147483646: HeartbeatResponseData(throttleTimeMs=0, errorCode=27)", rebalancing, "group shop"},
		{"Fetch position FetchPosition{offset=90} is out of range for partition clicks-4, resetting offset", resetOutOfRange, "partition clicks-4"},
		{"[Consumer clientId=c, groupId=null] Fetch position FetchPosition{offset=90} is out of range for partition clicks-4, raising error to the application", outOfRange, "partition clicks-4"},
		{"org.apache.kafka.clients.consumer.OffsetOutOfRangeException: Offsets out of range with no configured reset policy for partitions: {orders-1=40}", outOfRange, "partition orders-1"},
		{consumer + "Found no committed offset for partition orders-v2.eu-1", noCommit, "group shop, partition orders-v2.eu-1"},
		{consumer + "Resetting offset for partition orders-0 to position FetchPosition{offset=0}.", offsetReset, "group shop, partition orders-0"},
		{"[Consumer clientId=c, groupId=orders [eu]] Attempt to heartbeat failed since group is rebalancing", rebalancing, `group "orders [eu]"`},
		{worker + "worker poll timeout has expired.", workerPollTimeout, "group pipes"},
		{worker + "consumer poll timeout has expired. This means the time between subsequent calls to poll() was longer", workerPollTimeout, "group pipes"},
		{"[Group pipes] Member " + member + " has left group through explicit `LeaveGroup` request; client reason: worker poll timeout has expired.", workerPollTimeout, "group pipes"},
		{worker + "Broker coordinator was unreachable for 3000ms. Revoking previous assignment", workerCutOff, "group pipes"},
		{worker + "Rebalance started", rebalancing, "group pipes"},
		{"[GroupCoordinator 1]: Preparing to rebalance group billing in state PreparingRebalance with old generation 4 (__consumer_offsets-7) (reason: Adding new member " + member + ")", rebalancing, "broker 1, group billing"},
		{"[GroupId shop] Static member Zm9v with instance id pod-0 is fenced by existing member YmFy.", fencedInstance, "group shop"},
		{"[QuorumController id=1] processBrokerHeartbeat: event failed with StaleBrokerEpochException in 30 microseconds. Exception message: Expected broker epoch 900, but got broker epoch 400", staleBrokerEpoch, ""},
		{"[QuorumController id=1] Fencing broker 4 at epoch 90 because its session has timed out.", brokerFenced, "broker 4"},
		{fetcher + "Error sending fetch request (sessionId=8, epoch=2) to node 2:", fetchUnanswered, follows},
		{fetcher + "Error for partition orders-1 at offset 5: UNKNOWN_LEADER_EPOCH", unknownLeaderEpoch, follows + ", partition orders-1"},
		{fetcher + "Truncating partition orders-1 with TruncationState(offset=5, completed=true) due to leader epoch and offset EpochEndOffset(errorCode=0)", followerTruncated, follows + ", partition orders-1"},
		{fetcher + "Current offset 5 for partition orders-1 is out of range, which typically implies a leader change. Reset fetch offset to 9", followerTruncated, follows + ", partition orders-1"},
		{rdkafka + "orders [2]: offset reset (at offset 90 (leader epoch 1), broker 1) to offset END (leader epoch -1): fetch failed due to requested offset not available on the broker: Broker: Offset out of range", resetOutOfRange, "partition orders-2"},
		{rdkafka + "Topic orders [2]: offset 90 out of range (HighwaterMark 80 fetching from broker 2 (leader 1): reverting to leader", readReplicaBehind, "partition orders-2"},
		{rdkafka + "k:9092/1: Timed out FetchRequest in flight (after 60900ms, timeout #0)", fetchUnanswered, ""},
		{rdkafka + "Offset commit (manual) failed for 1/1 partition(s) in join-state steady: Broker: Group rebalance in progress: orders[0]@9", rebalancing, ""},
		{"Confluent.Kafka.KafkaException: Broker: Specified group generation id is not valid", illegalGeneration, ""},
		{"Consume failed with Local_MaxPollExceeded", pollTimeout, ""},
		{"Fatal error: Broker: Static consumer fenced by other consumer with same group.instance.id", fencedInstance, ""},
		{`cimpl.KafkaException: KafkaError{code=_ASSIGNMENT_LOST,val=-142,str="Commit failed: Local: Group partition assignment lost"}`, lostGeneration, ""},
	}
}

func goLines() []known {
	return []known{
		// Sarama
		{"kafka: error while consuming orders/1: kafka server: The provided member is not known in the current generation", expelled, ""},
		{"kafka server: The provided generation id is not the current generation", illegalGeneration, ""},
		{"consumergroup/shop: lost ownership of map[orders:[0]] due to kafka server: A rebalance for the group is in progress. Please re-join the group", rebalancing, "group shop"},
		{"consumer/orders/1 shutting down because kafka server: The requested offset is outside the range of offsets maintained by the server for the given topic/partition", outOfRange, "partition orders-1"},
		{"consumer/broker/2 abandoned subscription to orders/1 because kafka server: The leader epoch in the request is older than the epoch on the broker", fencedLeaderEpoch, "broker 2, partition orders-1"},
		{"consumer/broker/2 disconnecting due to error processing FetchRequest: EOF", fetchUnanswered, "broker 2"},
		{"JoinGroup failed: group instance id pod-0 has been fenced", fencedInstance, ""},
		{"kafka: ConsumeClaim did not exit within Consumer.Group.Rebalance.Timeout of being revoked", rebalanceTimeout, ""},
		// franz-go
		{"topic orders partition 1 lost records; the client consumed to offset 500 but was reset to offset 420", truncated, "partition orders-1"},
		{"received SessionIDNotFound from our in use session, our session was likely evicted; resetting session", sessionNotFound, ""},
		{"resetting fetch session; broker: 2, err: INVALID_FETCH_SESSION_EPOCH: The fetch session epoch is invalid.", invalidSessionEpoch, "broker 2"},
		{"heartbeat errored; group: shop, err: REBALANCE_IN_PROGRESS: The group is rebalancing, so a rejoin is needed.", rebalancing, "group shop"},
		{`msg="join returned UnknownMemberID, rejoining without a member id" group=shop`, expelled, "group shop"},
		{"received OFFSET_OUT_OF_RANGE on the first fetch, resetting to the configured ConsumeResetOffset; broker: 1, topic: orders, partition: 3, prior_offset: 9", resetOutOfRange, "broker 1, partition orders-3"},
		// kafka-go
		{"Failed to sync group shop: [25] Unknown Member ID: the member id is not in the current generation", expelled, "group shop"},
		{"Failed to join group team:shop: [27] Rebalance In Progress: the coordinator has begun rebalancing the group, the client should rejoin the group", rebalancing, "group team:shop"},
		{"[15] Group Coordinator Not Available: the broker returns this error code for group coordinator requests", coordinatorLost, ""},
		{"the kafka reader got an unknown error reading partition 2 of orders at offset 9: [75] Unknown Leader Epoch", unknownLeaderEpoch, "partition orders-2"},
		{"the kafka reader is reading before the first offset for partition 2 of orders, skipping from offset 9 to 40 (31 messages)", resetOutOfRange, "partition orders-2"},
	}
}

func pythonLines() []known {
	return []known{
		{"kafka.coordinator - WARNING - Heartbeat session expired, marking coordinator dead", sessionTimeout, ""},
		{"Heartbeat session expired - marking coordinator dead", sessionTimeout, ""},
		{"WARNING - Heartbeat poll expired, leaving group", pollTimeout, ""},
		{"WARNING - Heartbeat: local member_id was not recognized; this consumer needs to re-join", expelled, ""},
		{"WARNING - Heartbeat failed for group billing because it is rebalancing", rebalancing, "group billing"},
		{"Group billing is rebalancing; rejoining.", rebalancing, "group billing"},
		{"Heartbeat failed for group billing: generation id is not current.", illegalGeneration, "group billing"},
		{"Attempt to join group billing failed due to unknown member id", expelled, "group billing"},
		{"Attempt to join group failed due to unknown member id", expelled, ""},
		{"OffsetCommit failed for group billing due to group error ([Error 25] UnknownMemberIdError: billing), will rejoin", expelled, "group billing"},
		{"commit gave [Error 25]", expelled, ""},
		{"Marking the coordinator dead (node 1)for group billing.", coordinatorLost, "group billing"},
		{"Heartbeat failed for group billing: group.instance.id pod-0 is now owned by another member.", fencedInstance, "group billing"},
		{"Node 1 was unable to process the fetch request with <FetchMetadata>: [Error 70] FetchSessionIdNotFoundError.", sessionNotFound, "broker 1"},
		{"Fetch offset 9 is out of range for topic-partition TopicPartition(topic='orders', partition=2)", outOfRange, "partition orders-2"},
		{"Fetch offset 9 is out of range for partition TopicPartition(topic='orders', partition=2), resetting offset", resetOutOfRange, "partition orders-2"},
		{"Truncation detected for TopicPartition(topic='orders', partition=2) at position 9; seeking to first diverging offset 4", truncated, "partition orders-2"},
		{"Topic orders topic_id changed from 01000000-0000-0000-0000-000000000000 to 02000000-0000-0000-0000-000000000000 -- likely recreated", topicIDChanged, "topic orders, id " + idA + " to " + idB},
	}
}

func nodeLines() []known {
	return []known{
		{`{"logger":"kafkajs","message":"[Connection] Response Heartbeat(key: 12, version: 3)","broker":"10.0.0.1:9092","error":"The group is rebalancing, so a rejoin is needed"}`, rebalancing, ""},
		{`{"logger":"kafkajs","message":"[Runner] The coordinator is not aware of this member, re-joining the group","groupId":"search"}`, expelled, "group search"},
		{`{"message":"[ConsumerGroup] Offset out of range, resetting to default offset","topic":"orders","partition":2,"groupId":"search"}`, resetOutOfRange, "group search, partition orders-2"},
		{`{"message":"[ConsumerGroup] Offset out of range while fetching from follower, retrying with leader","topic":"orders","partition":2}`, readReplicaBehind, "partition orders-2"},
		{`{"message":"[Consumer] Crash: KafkaJSProtocolError: This is not the correct coordinator for this group","groupId":"a\u002bb"}`, coordinatorLost, "group a+b"},
		{"KafkaError { errorCode: 22, groupId: 'search' }", illegalGeneration, "group search"},
	}
}
