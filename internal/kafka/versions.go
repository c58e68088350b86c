package kafka

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Versions maps each request that a broker knows to its highest version.
type Versions map[kmsg.Key]int16

// Has reports whether the broker knows a request, at the given version or later.
func (v Versions) Has(key kmsg.Key, atLeast int16) bool {
	highest, known := v[key]
	return known && highest >= atLeast
}

// pick returns the version at which to send a request.
func (v Versions) pick(req kmsg.Request) (int16, error) {
	key := kmsg.Key(req.Key())
	lowest, highest := usable(key, req.MaxVersion())
	if !v.Has(key, lowest) {
		return 0, fmt.Errorf("%s v%d: %w", key.Name(), lowest, ErrUnsupported)
	}
	return min(highest, v[key]), nil
}

// usable narrows a request to the versions in which our fields mean what we intend.
func usable(key kmsg.Key, codecMax int16) (lowest, highest int16) {
	switch key {
	case kmsg.Produce:
		return 3, 12 // record batches begin at 3; 13 names topics by id
	case kmsg.Fetch:
		return 7, 12 // sessions begin at 7; 13 names topics by id
	case kmsg.OffsetFetch:
		return 2, 9 // "all topics" begins at 2; 10 names topics by id
	case kmsg.Metadata:
		return 1, 12 // at 0, no topics means all topics
	case kmsg.ListOffsets:
		return 1, codecMax
	case kmsg.OffsetForLeaderEpoch:
		return 3, codecMax // earlier ones need ClusterAction
	case kmsg.SASLHandshake:
		return 1, codecMax // at 0 the tokens that follow are not Kafka requests
	}
	return 0, codecMax
}
