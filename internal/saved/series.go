package saved

// Series is the history that rules and charts read. Times are Unix milliseconds.
type Series struct {
	Polls    []int64
	Families []Family
	// Trails holds the groups' past. Each ends with the last of TrailPolls.
	TrailPolls []int64
	Trails     []Trail
}

// Trail is a group's lag, and the sum of the log ends that it reads, over some polls.
type Trail struct {
	Group string
	// Steps holds a record for each of Polls, as internal/series writes them. They lead up to Lag and Written.
	Steps        []byte
	Polls        int
	Lag, Written int64
	// Shape is a hash of the partitions that were summed.
	Shape uint64
}

// Family is the series of one metric.
type Family struct {
	Name   string
	Labels []string
	Series []Runs
}

// Runs is one series.
type Runs struct {
	LabelValues []string
	Runs        []Run
}

// Run says that every poll from First to Last found this value.
type Run struct {
	First, Last int64
	Value       float64
}
