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
	resetOutOfRange
	outOfRange
	brokerFenced
	fencedInstance
	joinRefused
	pollTimeout
	workerPollTimeout
	sessionTimeout
	rebalanceTimeout
	workerCutOff
	expelled
	illegalGeneration
	lostGeneration
	staleController
	staleBrokerEpoch
	unknownLeaderEpoch
	fencedLeaderEpoch
	olderMetadata
	readReplicaBehind
	coordinatorLost
	unreleasedInstance
	fencedMemberEpoch
	staleMemberEpoch
	rebalancing
	fetchUnanswered
	sessionNotFound
	invalidSessionEpoch
	sessionTopicID
	notActive
	leaving
	noCommit
	offsetReset
	topicIDCutOff
	topicIDFromNull
	followerTruncated
	memberIDRequired
	memberLeft
	kinds
)

// scope is what a kind of line is about, which decides what is read from it and checked.
type scope int

const (
	ofGroup scope = iota
	ofFetchSession
	ofTopicID
	ofLeaderEpoch
	ofOffsets
	ofController
	ofBroker
)

func (k kind) scope() scope {
	switch k {
	case sessionNotFound, invalidSessionEpoch, sessionTopicID, fetchUnanswered:
		return ofFetchSession
	case topicIDChanged, topicIDAlternates, topicIDFromNull, topicIDCutOff:
		return ofTopicID
	case fencedLeaderEpoch, unknownLeaderEpoch, olderMetadata:
		return ofLeaderEpoch
	case truncated, followerTruncated, resetOutOfRange, outOfRange, readReplicaBehind, noCommit, offsetReset:
		return ofOffsets
	case staleController:
		return ofController
	case staleBrokerEpoch, brokerFenced:
		return ofBroker
	default:
		return ofGroup
	}
}

// trouble is one block of the report. A broker that fetches as a follower logs a consumer's words, but needs other advice.
type trouble struct {
	kind     kind
	follower bool
}

// meaning is what can be said of a trouble without a cluster.
type meaning struct {
	title              string
	harm               harm
	why, action, avoid string
}

func (t trouble) meaning() meaning {
	switch {
	case t.follower:
		return followerMeaning(t.kind)
	case t.kind.scope() == ofGroup:
		return groupMeaning(t.kind)
	default:
		return fetchMeaning(t.kind)
	}
}
