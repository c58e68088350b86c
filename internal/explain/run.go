// Package explain says what a Kafka log line means and whether it is harmless.
package explain

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/diagnose"
	"github.com/epochwatch/epochwatch/internal/layout"
)

// Options are the arguments and streams of the explain command.
type Options struct {
	// Line is the pasted text. When it is empty or "-", Stdin is read.
	Line   string
	Stdin  io.Reader
	Stdout io.Writer
	// Target has no Poll without a cluster.
	diagnose.Target
}

// sampleFor is long enough to see a rate or a stale broker, and short enough to wait for.
const sampleFor = 3 * time.Second

// checkGrace is how long the check may go on after an interrupt.
const checkGrace = 10 * time.Second

// Run is the explain command. When ctx ends it explains what it has read, so a followed log can be interrupted.
func Run(ctx context.Context, o Options) error {
	t, err := readInput(ctx, o)
	if err != nil {
		return err
	}
	var cluster *checker
	if o.Poll != nil && t.unknown.lines < t.lines {
		cluster = checkCluster(ctx, o)
	}
	page := layout.NewPage(o.Stdout)
	t.print(page, cluster, o.Poll != nil)
	if err := page.Flush(); err != nil {
		return fmt.Errorf("write the explanation: %w", err)
	}
	return nil
}

// checkCluster outlives ctx by checkGrace, as an interrupt is the usual end of a followed log.
func checkCluster(ctx context.Context, o Options) *checker {
	check, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(checkGrace, cancel) })
	defer stop()
	c, report := o.Sample(check, sampleFor)
	if c == nil {
		return nil
	}
	return &checker{cluster: c, report: report}
}

func readInput(ctx context.Context, o Options) (*tally, error) {
	var input io.Reader = strings.NewReader(o.Line)
	if slices.Contains([]string{"", "-"}, o.Line) && o.Stdin != nil {
		if layout.Interactive(o.Stdin) && layout.Interactive(o.Stdout) {
			_, _ = io.WriteString(o.Stdout, "Paste log lines, then press Ctrl-D.\n") // the final write reports a failure
		}
		// Each piece that Interruptible hands over wakes a thread, so the pieces are large. A file's WriteTo would choose small ones.
		input = layout.Interruptible(ctx, bufio.NewReaderSize(struct{ io.Reader }{o.Stdin}, readSize))
	}
	t, err := readLog(input)
	if err != nil {
		return nil, fmt.Errorf("read the log from standard input: %w", err)
	}
	if t.lines == 0 {
		return nil, errors.New("nothing to explain: give a log line in quotes, or pipe a log to standard input")
	}
	return t, nil
}
