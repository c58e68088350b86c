package snapshot

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// LogDir is one log directory of a broker.
type LogDir struct {
	Path   string
	Online bool
	// Free and Total are the bytes of its volume, which other directories may share. Kafka gives them from 3.3.
	Free, Total opt.Value[int64]
	// SecondsUntilFull is +Inf for a volume that is not filling, and unknown until it has been watched for long enough to say so.
	SecondsUntilFull opt.Value[float64]
	// Topics holds the watched topics that grow fastest, and then the largest. Their growth was measured over Measured, unless that is 0.
	Topics   []TopicUse
	Measured time.Duration
}

// TopicUse is what a topic's replicas take of one directory.
type TopicUse struct {
	Topic          string
	Bytes          int64
	BytesPerSecond float64
}

// Used is the share of the volume that Kafka cannot write to.
func (d *LogDir) Used() float64 { return 1 - float64(d.Free.V)/float64(d.Total.V) }
