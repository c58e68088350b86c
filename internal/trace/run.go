// Package trace is the trace command: it reads request logs, and names the clients that waste fetch sessions.
package trace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/layout"
	"github.com/epochwatch/epochwatch/internal/requestlog"
)

// longestLine holds a full fetch of about 25,000 partitions.
const longestLine = 8 << 20

// Options are the arguments and streams of the trace command.
type Options struct {
	// Files may hold "-" for Stdin, which is also read when there are none.
	Files  []string
	JSON   bool
	Stdin  io.Reader
	Stdout io.Writer
}

// Run is the trace command. It reports whether the log was enough for a verdict. When ctx ends, it judges what it has read.
func Run(ctx context.Context, o Options) (decided bool, err error) {
	if len(o.Files) == 0 && !layout.Interactive(o.Stdin) {
		o.Files = []string{"-"}
	}
	var tally requestlog.Tally
	lines := bufio.NewReaderSize(nil, longestLine)
	for _, name := range o.Files {
		if err := readFile(ctx, name, o.Stdin, lines, &tally); err != nil {
			return false, err
		}
	}
	report := tally.Report(tally.Addresses())
	verdict := report.Verdict()
	if o.JSON {
		err = writeJSON(o.Stdout, report, verdict)
	} else {
		err = writeText(o.Stdout, report, verdict)
	}
	if err != nil {
		return false, fmt.Errorf("write the report: %w", err)
	}
	return verdict.Cause != api.Undetermined, nil
}

func readFile(ctx context.Context, name string, stdin io.Reader, lines *bufio.Reader, tally *requestlog.Tally) error {
	var input io.Reader
	if name == "-" {
		input = layout.Interruptible(ctx, stdin)
	} else {
		file, err := os.Open(name)
		if err != nil {
			return fmt.Errorf("%w: give the broker's kafka-request.log", err)
		}
		defer file.Close()
		input = file
	}
	lines.Reset(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	for whole := true; ctx.Err() == nil || name == "-"; {
		line, err := lines.ReadSlice('\n')
		tooLong := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case whole && tooLong:
			tally.Skip()
		case whole && len(line) > 0:
			tally.Add(line)
		}
		if whole = !tooLong; errors.Is(err, io.EOF) {
			break
		} else if err != nil && !tooLong {
			return fmt.Errorf("%w: give the broker's kafka-request.log", err)
		}
	}
	return nil
}

// capture has placeholders, as the command knows no cluster.
func capture(v requestlog.Verdict) []string {
	if v.Cause != api.Undetermined {
		return nil
	}
	return requestlog.Capture("BROKER_ID", func(name string, args ...string) string {
		return strings.Join(slices.Concat([]string{name, "--bootstrap-server", "HOST:PORT"}, args), " ")
	})
}

// culprits holds those of both kinds, whichever the verdict is about.
func culprits(r *requestlog.Report) []requestlog.Application {
	return append(r.With(requestlog.Leaker), r.With(requestlog.Misuser)...)
}
