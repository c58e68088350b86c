package kafka

import (
	"errors"
	"strconv"
)

// Failures of a request as a whole.
var (
	ErrNoAnswer    = errors.New("no answer in time")
	ErrThrottled   = errors.New("the broker throttles epochwatch, which is over a quota")
	ErrUnsupported = errors.New("the broker does not have this request")
	ErrTooLarge    = errors.New("a reply is over the limit")
	errRedial      = errors.New("the other side closed the connection")
)

// Error is an error code in a broker's reply.
type Error int16

// The codes that epochwatch acts on or often meets.
const (
	OffsetOutOfRange           Error = 1
	UnknownTopicOrPartition    Error = 3
	LeaderNotAvailable         Error = 5
	NotLeaderOrFollower        Error = 6
	RequestTimedOut            Error = 7
	CoordinatorLoadInProgress  Error = 14
	CoordinatorNotAvailable    Error = 15
	NotCoordinator             Error = 16
	NotEnoughReplicas          Error = 19
	TopicAuthorizationFailed   Error = 29
	GroupAuthorizationFailed   Error = 30
	ClusterAuthorizationFailed Error = 31
	unsupportedSASLMechanism   Error = 33
	illegalSASLState           Error = 34
	UnsupportedVersion         Error = 35
	NotController              Error = 41
	InvalidRequest             Error = 42
	PolicyViolation            Error = 44
	KafkaStorageError          Error = 56
	SASLAuthenticationFailed   Error = 58
	GroupIDNotFound            Error = 69
	OffsetNotAvailable         Error = 78
)

// ErrorFor returns nil for code 0, and otherwise the code as an Error.
func ErrorFor(code int16) error {
	if code == 0 {
		return nil
	}
	return Error(code)
}

// Error spells the code as Kafka's logs and documents do.
func (e Error) Error() string {
	name, known := map[Error]string{
		OffsetOutOfRange:           "OFFSET_OUT_OF_RANGE",
		UnknownTopicOrPartition:    "UNKNOWN_TOPIC_OR_PARTITION",
		LeaderNotAvailable:         "LEADER_NOT_AVAILABLE",
		NotLeaderOrFollower:        "NOT_LEADER_OR_FOLLOWER",
		RequestTimedOut:            "REQUEST_TIMED_OUT",
		CoordinatorLoadInProgress:  "COORDINATOR_LOAD_IN_PROGRESS",
		CoordinatorNotAvailable:    "COORDINATOR_NOT_AVAILABLE",
		NotCoordinator:             "NOT_COORDINATOR",
		TopicAuthorizationFailed:   "TOPIC_AUTHORIZATION_FAILED",
		GroupAuthorizationFailed:   "GROUP_AUTHORIZATION_FAILED",
		ClusterAuthorizationFailed: "CLUSTER_AUTHORIZATION_FAILED",
		unsupportedSASLMechanism:   "UNSUPPORTED_SASL_MECHANISM",
		illegalSASLState:           "ILLEGAL_SASL_STATE",
		UnsupportedVersion:         "UNSUPPORTED_VERSION",
		NotController:              "NOT_CONTROLLER",
		NotEnoughReplicas:          "NOT_ENOUGH_REPLICAS",
		InvalidRequest:             "INVALID_REQUEST",
		PolicyViolation:            "POLICY_VIOLATION",
		KafkaStorageError:          "KAFKA_STORAGE_ERROR",
		SASLAuthenticationFailed:   "SASL_AUTHENTICATION_FAILED",
		GroupIDNotFound:            "GROUP_ID_NOT_FOUND",
		OffsetNotAvailable:         "OFFSET_NOT_AVAILABLE",
	}[e]
	if !known {
		return "Kafka error code " + strconv.Itoa(int(e))
	}
	return name
}

// Refused reports whether err is a broker's refusal for lack of an ACL.
func Refused(err error) bool {
	return errors.Is(err, TopicAuthorizationFailed) || errors.Is(err, GroupAuthorizationFailed) || errors.Is(err, ClusterAuthorizationFailed)
}

// Declined reports whether asking again would get the same answer: the request is refused, or the service does not offer it.
func Declined(err error) bool {
	return Refused(err) || errors.Is(err, ErrUnsupported) || errors.Is(err, UnsupportedVersion) || errors.Is(err, InvalidRequest) || errors.Is(err, PolicyViolation)
}

// OutOfTime reports whether a request went unanswered, or unsent, for lack of time.
func OutOfTime(err error) bool { return errors.Is(err, ErrNoAnswer) || errors.Is(err, ErrThrottled) }
