package diagnose

import (
	"context"
	"io"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Target is one cluster to look at.
type Target struct {
	Settings Settings
	Poll     func(context.Context) *snapshot.Cluster
}

// Options are the flags and streams of the diagnose command.
type Options struct {
	Duration       time.Duration
	JSON           bool
	Stdout, Stderr io.Writer
}

// Run is the diagnose command. It returns the exit code.
func Run(context.Context, []Target, Options) int { return 3 }
