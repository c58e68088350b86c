package transactions

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// heldFor is how long an offset must stand before its transaction is looked for. Busy ones have ended by then.
	heldFor = 10 * time.Second
	// The wait between two searches is a quarter of the time for which the youngest hold has lasted, within these bounds.
	leastWait, longestWait = 10 * time.Second, 5 * time.Minute
	// mostDescribed bounds what one coordinator is asked.
	mostDescribed = 2000
)

// naming asks the coordinators which transactions hold partitions back. Failing is no fault of the collector: the offsets show the harm.
type naming struct {
	askedAt time.Time
	failure error
}

type openTransaction struct {
	snapshot.Transaction
	topics []kmsg.DescribeTransactionsResponseTransactionStateTopic
}

func (n *naming) find(ctx context.Context, report poll.Report, held map[place]*hold) {
	var youngest time.Duration
	unnamed := map[place]*hold{}
	for at, h := range held {
		if stood := report.Start.Sub(h.since); h.transaction == nil && stood >= heldFor {
			unnamed[at], youngest = h, min(cmp.Or(youngest, stood), stood)
		}
	}
	if len(unnamed) > 0 && report.Start.Sub(n.askedAt) >= min(max(youngest/4, leastWait), longestWait) {
		n.askedAt = report.Start
		open := n.ask(ctx, report)
		for at, h := range unnamed {
			h.transaction, h.sought = blocker(open, at, h.since, report.Start), true
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(unnamed)), func(h *hold) bool { return h.sought && h.transaction == nil }) {
		return
	}
	gap := snapshot.Gap{
		What: "which transaction holds a partition back",
		Why:  "no coordinator shows one that old: Kafka hides the ids that we may not describe, and forgets a hanging transaction",
		Fix:  poll.Grant("Describe", "transactional ids", "--transactional-id '*'"),
	}
	if n.failure != nil {
		gap.Why, gap.Fix = n.failure.Error(), ""
	}
	report.Note(slog.LevelInfo, gap)
}

// blocker returns the oldest transaction on a partition, if it was open when the offset was first seen to stand. A broker's clock may be a little ahead.
func blocker(open []openTransaction, at place, since, now time.Time) (oldest *snapshot.Transaction) {
	for _, t := range open {
		writes := slices.ContainsFunc(t.topics, func(topic kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
			return topic.Topic == at.topic.Name && slices.Contains(topic.Partitions, at.partition)
		})
		if writes && t.Start.Sub(since) <= now.Sub(since)/10 && (oldest == nil || t.Start.Before(oldest.Start)) {
			oldest = &t.Transaction
		}
	}
	return oldest
}

// ask returns nothing unless every coordinator has answered: the oldest of the others may be innocent.
func (n *naming) ask(ctx context.Context, report poll.Report) []openTransaction {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	found, failures := make([][]openTransaction, len(report.Brokers)), make([]error, len(report.Brokers))
	poll.Each(report.Brokers, func(i int, broker *poll.Broker) {
		if broker.Listed {
			found[i], failures[i] = openOn(ctx, broker)
		}
	})
	if n.failure = cmp.Or(failures...); n.failure != nil {
		return nil
	}
	return slices.Concat(found...)
}

func openOn(ctx context.Context, broker *poll.Broker) ([]openTransaction, error) {
	list := kmsg.NewPtrListTransactionsRequest()
	list.StateFilters, list.DurationFilterMillis = []string{"Ongoing", "PrepareCommit", "PrepareAbort"}, heldFor.Milliseconds()/2
	listed, err := kafka.Do[*kmsg.ListTransactionsResponse](ctx, broker.Conn, list)
	if err == nil {
		err = kafka.ErrorFor(listed.ErrorCode)
	}
	if err != nil || len(listed.TransactionStates) == 0 {
		return nil, err
	}
	describe := kmsg.NewPtrDescribeTransactionsRequest()
	for _, t := range listed.TransactionStates[:min(len(listed.TransactionStates), mostDescribed)] {
		describe.TransactionalIDs = append(describe.TransactionalIDs, t.TransactionalID)
	}
	described, err := kafka.Do[*kmsg.DescribeTransactionsResponse](ctx, broker.Conn, describe)
	if err != nil {
		return nil, err
	}
	var open []openTransaction
	for _, t := range described.TransactionStates {
		if t.ErrorCode == 0 && t.StartTimestamp > 0 && slices.Contains(list.StateFilters, t.State) {
			open = append(open, openTransaction{snapshot.Transaction{
				ID: t.TransactionalID, Start: time.UnixMilli(t.StartTimestamp), Timeout: time.Duration(t.TimeoutMillis) * time.Millisecond,
				Terminable: broker.Versions.Has(kmsg.ListTransactions, 2), // both came with 4.1
			}, t.Topics})
		}
	}
	return open, nil
}
