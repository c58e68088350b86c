package brokerlog

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// Pipe is a stream of log lines that outlives any one Follower, so that a reload loses none.
// It feeds one Follower at a time.
type Pipe struct {
	reader io.Reader

	mu     sync.Mutex
	stream *stream
	err    error
}

// NewPipe wraps r, which is not read until a Follower asks for "-".
func NewPipe(r io.Reader) *Pipe { return &Pipe{reader: r} }

func (p *Pipe) start(maxLineBytes int, requests *capture) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stream == nil {
		p.stream = &stream{history: &history{start: time.Now()}}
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
		p.stream.write(buffer[:n], time.Now())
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

func (p *Pipe) take() scanResult {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.stream.take()
	found.reading, found.err = p.err == nil, p.err
	return found
}
