package explain

// wording lists phrases, any of which marks a line as one kind. A number in a phrase stands for any number.
type wording struct {
	kind    kind
	phrases []string
}

// with joins to a phrase a text that must be in the line too.
const with = "\x00"

// These stand in the table beside the real kinds.
const (
	// lookAlike is an innocent text that contains a phrase.
	lookAlike = kinds + iota
	// departure is a line of the coordinator that internal/brokerlog reads.
	departure
	// coded is a response or an exception that may give its error as a number.
	coded
)

// wordings are in order of rank: a cause before the error that it leads to, and an error before the client's reaction.
// Each kind has the error's name, the description that each client gives it, and the clients' own sentences.
func wordings() []wording {
	return []wording{
		{lookAlike, []string{
			"unknown member id joins", "unknown member id rejoins", "RetriableCommitFailedException", "iceberg.exceptions.CommitFailedException",
			"RangeError: offset out of range", "no rebalance in progress",
		}},
		{departure, []string{
			"removing it from the group", "fenced from the group because", "removed dynamic members", "pending sync request expiration",
			"left the consumer group", "left the share group", "left the streams group", "through explicit `LeaveGroup`", "to replace the existing member",
		}},
		// The member has rejoined since it sent this heartbeat, and ignores the error.
		{rebalancing, []string{"Attempt to heartbeat with stale"}},
		{pollTimeout, []string{
			"MAX_POLL_EXCEEDED", "consumer poll timeout has expired", "worker poll timeout has expired", "due to expired poll timer",
			"max.poll.interval.ms, exceeded approximately", "transitioned from" + with + " with epoch " + with + " to STALE",
			"Application maximum poll interval", "Maximum application poll interval", "max poll interval exceeded", "Heartbeat poll expired",
		}},
		{sessionTimeout, []string{
			"Consumer group session timed out", "session timed out without receiving a heartbeat response", "Heartbeat session expired",
			"on heartbeat expiration", "removed after session timeout expiration", "has failed, removing it from the group", "the member session expired",
		}},
		{rebalanceTimeout, []string{"did not exit within Consumer.Group.Rebalance.Timeout"}},
		{workerCutOff, []string{"Broker coordinator was unreachable"}},
		{brokerFenced, []string{"because its session has timed out" + with + "Fencing broker"}},
		{fencedInstance, []string{
			"FENCED_INSTANCE_ID", "FencedInstancedId", "broker rejected this static consumer", "Static consumer fenced by other consumer",
			"has been fenced" + with + "group instance id", "fenced group.instance.id", "fenced exception for group.instance.id",
			"due to group instance id" + with + " fenced", "fenced by its group instance id", "due to fenced id error",
			"is now owned by another member", "fenced by existing member", "was fenced by member", "consumer fenced by newer instance",
		}},
		{unreleasedInstance, []string{"UNRELEASED_INSTANCE_ID", "instance ID is still used by another member", "because the instance id is owned by"}},
		{joinRefused, []string{
			"INVALID_SESSION_TIMEOUT", "session timeout is not within the range allowed", "session timeout is outside the allowed range",
			"session timeout is outside of the allowed range", "INCONSISTENT_GROUP_PROTOCOL", "supported protocols are incompatible with those",
			"group protocol type is incompatible", "protocols which is not compatible with the current group", "GROUP_MAX_SIZE_REACHED",
			"already has the configured maximum number of members", "group has reached its max size",
			"group has reached its maximum size", "Consumer group has reached maximum size",
		}},

		{sessionNotFound, []string{
			"FETCH_SESSION_ID_NOT_FOUND", "fetch session ID was not found", "no such session ID found",
			"SessionIDNotFound" + with + "SessionIDNotFound", // only as franz-go spells it: web servers have sessions too
		}},
		{invalidSessionEpoch, []string{
			"INVALID_FETCH_SESSION_EPOCH", "fetch session epoch is invalid", "Session error for 1: expected epoch" + with + "Session error",
			"Incremental fetch session 1 expected epoch",
		}},
		{sessionTopicID, []string{"FETCH_SESSION_TOPIC_ID_ERROR", "FetchSessionTopicIdException", "fetch session encountered inconsistent topic ID usage"}},
		{topicIDChanged, []string{"Resetting the last seen epoch", "changed id from" + with + "Topic ", "topic_id changed from" + with + "Topic "}},
		{followerTruncated, []string{
			"Truncating partition" + with + " due to l", "Reset fetch offset for partition", "Reset fetch offset to" + with + "out of range",
		}},
		{truncated, []string{
			"LOG_TRUNCATION" + with + "TRUNCATION", "LogTruncation" + with + "LogTruncation", "log truncation detected", "Truncation detected for",
			"Detected truncated partitions", "Truncated partitions detected", "lost records; the client consumed to offset",
		}},
		{readReplicaBehind, []string{
			"out of range while fetching from follower", "reverting to leader" + with + "out of range",
			"Unset the preferred read replica" + with + "OFFSET_OUT_OF_RANGE",
		}},
		{resetOutOfRange, []string{
			"resetting offset" + with + "is out of range for", "out of range, resetting to default offset", "offset reset (at" + with + "out of range",
			"OFFSET_OUT_OF_RANGE on the first fetch", "OFFSET_OUT_OF_RANGE while consuming", "received OFFSET_OUT_OF_RANGE" + with + "resetting to",
			"is reading before the first offset",
		}},
		{outOfRange, []string{
			"OFFSET_OUT_OF_RANGE", "Offsets out of range", "is out of range for partition", "is out of range for topic-partition",
			"not within the range of offsets maintained", "outside the range of offsets maintained", "is reading passed the last offset",
			"requested offset not available on the broker",
		}},
		{noCommit, []string{
			"NoOffsetForPartition", "Undefined offset with no reset policy", "Found no committed offset for partition", "no previously committed offset",
		}},
		{fencedLeaderEpoch, []string{
			"FENCED_LEADER_EPOCH", "epoch in the request is older than", "Leader epoch is older than broker epoch",
			"has an older epoch (1) than the current leader",
		}},
		{unknownLeaderEpoch, []string{"UNKNOWN_LEADER_EPOCH", "epoch in the request is newer than", "Leader epoch is newer than broker epoch"}},
		{olderMetadata, []string{"Got metadata for an older epoch"}},
		{staleController, []string{
			"STALE_CONTROLLER_EPOCH", "STALE_CTRL_EPOCH", "ControllerMovedException", "controller moved to another broker",
			"Latest known controller epoch is", "Controller epoch zkVersion check fails",
		}},
		{staleBrokerEpoch, []string{
			"STALE_BROKER_EPOCH", "Broker epoch has changed", "but got broker epoch", "smaller than the current broker epoch",
		}},

		{fencedMemberEpoch, []string{
			"FENCED_MEMBER_EPOCH", "member epoch is fenced", "because epoch 1 is fenced", "than the one known by the group coordinator",
		}},
		{staleMemberEpoch, []string{"STALE_MEMBER_EPOCH", "member epoch is stale"}},
		{expelled, []string{
			"UNKNOWN_MEMBER_ID", "coordinator is not aware of this member", "Broker: Unknown member", "member is not known in the current generation",
			"member id is not in the current generation", "local member_id was not recognized", "member fenced - rejoining",
			"failed because member" + with + " is unknown", "is not a member of group" + with + "Member ",
		}},
		{illegalGeneration, []string{
			"ILLEGAL_GENERATION", "group generation id is not valid", "generation id is not the current generation", "generation id is not current",
			"generation id provided in the request is not the current",
		}},
		{rebalancing, []string{
			"REBALANCE_IN_PROGRESS", "group is rebalancing", "group is already rebalancing", "rebalance for the group is in progress",
			"coordinator has begun rebalancing the group", "because it is rebalancing", "is rebalancing; rejoining", "is rebalancing in" + with + "Group ",
			"group began another rebalance", "failed due to coordinator rebalance",
			"consumer is undergoing a rebalance", "group is executing a rebalance", "generation is already stale", "partition revoked by rebalance",
			"Preparing to rebalance group", "because a rebalance is expected", "Rebalance started" + with + "Worker",
			"does not match group assignment", "Partition changes found, rebalancing group",
		}},
		{lostGeneration, []string{
			"CommitFailedException", "CommitFailedError", "Commit cannot be completed since the group has already",
			"rebalanced and assigned the partitions to another member", "between subsequent calls to poll() was longer",
			"likely that the consumer was kicked out of the group", "group membership out of date", "is not part of the group anymore",
			"Giving away all assigned partitions as lost", "Lost previously assigned partitions", "transitioned from" + with + " with epoch " + with + " to FENCED",
			"ASSIGNMENT_LOST" + with + "ASSIGNMENT_LOST", "AssignmentLost" + with + "AssignmentLost", "Group partition assignment lost",
			"current assignment of 1 partition(s) lost", "lost membership; forcibly revoking", "TaskMigratedException",
		}},
		{notActive, []string{"consumer is not part of an active group", "OffsetCommitResponse after our group session has ended"}},
		{memberIDRequired, []string{"MEMBER_ID_REQUIRED", "needs to have a valid member id", "needs a valid member ID", "re-join with the given member-id"}},
		{coordinatorLost, []string{
			"NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE", "COORDINATOR_LOAD_IN_PROGRESS", "GROUP_LOAD_IN_PROGRESS", "OffsetsLoadInProgress",
			"not the correct coordinator", "coordinator is not available", "coordinator is loading", "coordinator is still loading",
			"is still loading offsets", "group that it is not a coordinator for", "consumer group that is not coordinated by this broker",
			"is unavailable or invalid" + with + "oordinator", "is either not started or not valid", "marking the coordinator" + with + "dead",
			"marking coordinator dead", "disconnected from the group coordinator", "Will attempt to find the coordinator again",
			"is loading the group", "Local: Waiting for coordinator", "Unable to establish connection to consumer group coordinator",
		}},
		{memberLeft, []string{"due to the consumer is being closed", "due to the consumer unsubscribed from all topics"}},
		{leaving, []string{"pro-actively leaving the group", "sending LeaveGroup request to coordinator", "Leaving consumer group"}},
		{rebalancing, []string{"Request joining group due to"}},
		{offsetReset, []string{"Resetting offset for partition", "offset reset (at"}},
		{fetchUnanswered, []string{
			"Error sending fetch request", "Error in response for fetch request", "Timed out FetchRequest", "error processing FetchRequest",
			"Fetch to node 1 failed", "Failed fetch messages from",
		}},
		{coded, []string{
			"HeartbeatResponse", "JoinGroupResponse", "SyncGroupResponse", "LeaveGroupResponse", "OffsetCommitResponse", "OffsetFetchResponse",
			"FindCoordinatorResponse", "FetchResponse", "Heartbeat failed", "JoinGroup failed", "SyncGroup failed", "Offset commit failed",
			"KafkaException", "KafkaError{code", "KafkaError {errorCode:", "LibrdKafkaError", "KafkaJSProtocolError",
		}},
	}
}
