package snapshot

import "time"

// Hold is a partition whose last stable offset an open transaction keeps below its end.
type Hold struct {
	Partition  int32
	LastStable int64
	// Since is when the transaction began or, if it is not known, when the offset was first seen to stand there.
	Since time.Time
	// Transaction is nil until a coordinator has named it.
	Transaction *Transaction
	// Waiting lists the groups that run, and have read up to it.
	Waiting []string
}

// Transaction is an open transaction, as its coordinator describes it.
type Transaction struct {
	ID      string
	Start   time.Time
	Timeout time.Duration
	// Terminable is true where the cluster is of a release whose tools can end it by its id.
	Terminable bool
}
