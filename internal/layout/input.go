package layout

import (
	"context"
	"io"
)

// Interruptible ends the stream when ctx does: a read of standard input cannot be cancelled.
func Interruptible(ctx context.Context, stream io.Reader) io.Reader {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(io.EOF) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, stream)
		writer.CloseWithError(err)
	}()
	return reader
}
