package saved

// Series is the history that rules and charts read. Times are Unix milliseconds.
type Series struct {
	Polls    []int64
	Families []Family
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
