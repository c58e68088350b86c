package brokerlog

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// A replay comes in one burst at the start. It ends with the first pause, or on a busy pipe after longestReplay.
const replayPause, longestReplay = time.Second, 30 * time.Second

// Pipe is a stream of log lines that outlives any one Follower, so that a reload loses none.
// It feeds one Follower at a time.
type Pipe struct {
	reader io.Reader

	mu     sync.Mutex
	stream *stream
	err    error
	// lastRead is when bytes last came, and lastEmpty when a read last emptied the pipe.
	lastRead, lastEmpty time.Time
}

// NewPipe wraps r, which is not read until a Follower asks for "-".
func NewPipe(r io.Reader) *Pipe { return &Pipe{reader: r} }

func (p *Pipe) start(maxLineBytes int, requests *capture, past history) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stream == nil {
		// The command that feeds us gets one more pause, to connect.
		p.stream, p.lastRead, p.lastEmpty = &stream{history: &past}, past.start.Add(replayPause), past.start
		if p.err == nil {
			go p.read()
		}
	}
	p.stream.maxLineBytes, p.stream.requests = maxLineBytes, requests
}

// read runs until the pipe ends: a blocked read of standard input cannot be interrupted.
func (p *Pipe) read() {
	buffer := make([]byte, readSize)
	for {
		n, err := p.reader.Read(buffer)
		p.mu.Lock()
		p.write(buffer[:n], time.Now())
		if errors.Is(err, io.EOF) {
			p.stream.write([]byte("\n"), time.Now())
			p.err = errors.New("standard input was closed: restart the command that feeds --broker.log=-, and epochwatch with it")
		} else if err != nil {
			p.err = fmt.Errorf("reading standard input: %w", err)
		}
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (p *Pipe) write(data []byte, now time.Time) {
	paused := now.Sub(p.lastRead) > replayPause
	if past := p.stream.history; past != nil && (paused || now.Sub(past.start) > longestReplay) {
		p.stream.history = nil
	}
	if p.lastRead = now; paused || len(data) < readSize/4 { // no system's pipe is smaller
		p.lastEmpty = now
	}
	p.stream.write(data, now)
}

func (p *Pipe) take(now time.Time) scanResult {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.stream.take()
	found.reading, found.err = p.err == nil, p.err
	found.behind = now.Sub(p.lastRead) < drainWait && now.Sub(p.lastEmpty) > drainWait
	return found
}
