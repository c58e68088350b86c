package brokerlog

import "io"

// Pipe is a stream of log lines that outlives any one Follower.
type Pipe struct{}

// NewPipe wraps r, which is not read until a Follower asks for "-".
func NewPipe(r io.Reader) *Pipe { return &Pipe{} }
