package api

// Cause is a verdict that programs can match on. Its values are a public promise; more may be added.
type Cause string

// Undetermined is the cause wherever the evidence does not single one out.
const Undetermined Cause = "undetermined"

// Why fetch sessions fail.
const (
	Harmless         Cause = "harmless"
	BrokerRestart    Cause = "broker_restart"
	SessionLeak      Cause = "session_leak"
	CacheTooSmall    Cause = "cache_too_small"
	LeakOrSmallCache Cause = "leak_or_small_cache"
	ClientBug        Cause = "client_bug"
)

// Why members leave their groups.
const (
	OneHost        Cause = "one_host"
	OneCoordinator Cause = "one_coordinator"
	SlowProcessing Cause = "slow_processing"
	Deploy         Cause = "deploy"
)

// Why a group stands still or trails.
const (
	AfterElection    Cause = "after_election"
	StaleBroker      Cause = "stale_broker"
	OpenTransaction  Cause = "open_transaction"
	NoMembers        Cause = "no_members"
	Rebalancing      Cause = "rebalancing"
	StuckClient      Cause = "stuck_client"
	CommitRewound    Cause = "commit_rewound"
	RetentionOverrun Cause = "retention_overrun"
	NoCommit         Cause = "no_commit"
	CommitBeyondEnd  Cause = "commit_beyond_end"
	ProducerSurge    Cause = "producer_surge"
	ConsumerSlowed   Cause = "consumer_slowed"
	HotPartition     Cause = "hot_partition"
	SlowMember       Cause = "slow_member"
)

// What befell the cluster.
const (
	Unreachable        Cause = "unreachable"
	BrokerDown         Cause = "broker_down"
	SlowBroker         Cause = "slow_broker"
	Overloaded         Cause = "overloaded"
	UnderMinISR        Cause = "under_min_isr"
	TooFewReplicas     Cause = "too_few_replicas"
	DiskFilling        Cause = "disk_filling"
	LogDirOffline      Cause = "log_dir_offline"
	NoLeader           Cause = "no_leader"
	NoController       Cause = "no_controller"
	UnstableController Cause = "unstable_controller"
	UncleanElection    Cause = "unclean_election"
	LogTruncated       Cause = "log_truncated"
	TopicRecreated     Cause = "topic_recreated"
	DeliveryFailing    Cause = "delivery_failing"
	SourceFailing      Cause = "source_failing"
)
