package poll

import (
	"log/slog"

	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Rarely is the polls until a declined request is sent again, five minutes by default. Each refusal lands in the broker's audit log.
const Rarely = 20

// Offer remembers whether Kafka declined a request.
type Offer struct {
	err   error
	until int64
}

// Ask sends the request, unless it was declined lately. It then repeats that error.
func (o *Offer) Ask(round *Round, send func() error) error {
	if round.Number < o.until {
		return o.err
	}
	if o.err = send(); kafka.Declined(o.err) {
		o.until = round.Number + Rarely
	}
	return o.err
}

// Unseen notes what an error hides, without failing a collector. grant is the fix if it is a refusal.
func (r *Round) Unseen(what string, err error, grant string) snapshot.Gap {
	gap := snapshot.Gap{What: what, Why: err.Error()}
	if kafka.Refused(err) {
		gap.Fix = grant
		r.mu.Lock()
		r.refused = true
		r.mu.Unlock()
	}
	r.Note(slog.LevelInfo, gap)
	return gap
}

// Unseen also keeps the collector from passing for complete.
func (r Report) Unseen(what string, err error, grant string) {
	r.Skip(r.Round.Unseen(what, err, grant))
}

// Refused reports whether anything was unseen for lack of an ACL. It is for the Compare steps.
func (r *Round) Refused() bool { return r.refused }

// Decline is Unseen for what the collector exists to read. It raises no alert, and the collector does not pass for working.
func (r Report) Decline(what string, err error, grant string) {
	r.Unseen(what, err, grant)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.declined = append(r.declined, r.sources[r.index].Name)
}

// DescribeCluster is the grant that most requests about brokers need.
func DescribeCluster() string { return Grant("Describe", "the cluster", "--cluster") }

// DescribeTopics is the grant that offsets need, and the members of a group that is not classic.
func DescribeTopics() string { return Grant("Describe", "topics", "--topic '*'") }
