// Package explain says what a Kafka log line means and whether it is harmless.
package explain

import (
	"context"
	"errors"
	"io"

	"github.com/epochwatch/epochwatch/internal/diagnose"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Options are the arguments and streams of the explain command.
type Options struct {
	// Line is the pasted text. When it is empty, Stdin is read.
	Line   string
	Stdin  io.Reader
	Stdout io.Writer
	// Poll is nil without a cluster.
	Poll     func(context.Context) *snapshot.Cluster
	Settings diagnose.Settings
}

// Run is the explain command.
func Run(context.Context, Options) error { return errors.ErrUnsupported }
