package rule

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// BlameTransaction writes the verdict on some holds of a topic, the oldest first. There must be one.
func (e *Evidence) BlameTransaction(f *api.Finding, topic *snapshot.Topic, holds []snapshot.Hold) {
	oldest := holds[0]
	where := []string{"--topic", topic.Name, "--partition", strconv.Itoa(int(oldest.Partition))}
	f.Cause, f.Confidence = api.OpenTransaction, api.High
	f.Evidence = append(f.Evidence, "The last stable offset stands at "+List(e, holds, func(h snapshot.Hold) string {
		return fmt.Sprintf("%d on %s-%d", h.LastStable, words.Name(topic.Name), h.Partition)
	})+".")
	f.Avoid = "Do not restart the consumer or the broker: neither ends the transaction."
	t := oldest.Transaction
	if t == nil {
		f.Verdict = "An open transaction holds the last stable offset back, which a read_committed consumer cannot pass. No coordinator has named it."
		f.Action = "Find its producer, and have it commit or abort. If kafka-transactions.sh find-hanging lists it, abort it with that tool."
		f.Command = e.Tool("kafka-transactions.sh", append([]string{"describe-producers"}, where...)...)
		return
	}
	for _, h := range holds {
		if h.Transaction != nil && !slices.Contains(f.Culprits, api.Culprit{TransactionalID: h.Transaction.ID}) {
			f.Culprits = append(f.Culprits, api.Culprit{TransactionalID: h.Transaction.ID})
		}
	}
	f.Verdict = fmt.Sprintf("The producer with %s has kept a transaction open for %s, and a read_committed consumer cannot pass it. Its timeout is %s.",
		f.Culprits[0].Name(), words.Span(e.Time.Sub(t.Start)), words.Span(t.Timeout))
	f.Action = "Have that producer commit, or restart it, which aborts the transaction. If it is gone, end the transaction by hand: its records are then never read."
	f.Command = e.Tool("kafka-transactions.sh", "describe", "--transactional-id", t.ID)
	f.Changes = []string{e.Tool("kafka-transactions.sh", "forceTerminateTransaction", "--transactionalId", t.ID)}
	if !t.Terminable {
		f.Changes = []string{e.Tool("kafka-transactions.sh", slices.Concat([]string{"abort"}, where, []string{"--start-offset", strconv.FormatInt(oldest.LastStable, 10)})...)}
		f.Avoid += " Do not abort by hand while the producer runs: that ends the transaction on one partition only."
	}
}
