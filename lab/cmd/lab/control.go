package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/epochwatch/epochwatch/lab"
)

// reply is one message from the lab to the terminal that sent an order.
type reply struct {
	Text string
	// Done marks the last reply, and Error is its failure.
	Done  bool
	Error string
}

func socketPath(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	dir, err := lab.CacheDir()
	return filepath.Join(dir, "control.sock"), err
}

// listen opens the control socket, taking over one that a killed lab left behind.
func listen(ctx context.Context, socket string) (net.Listener, error) {
	path, err := socketPath(socket)
	if err != nil {
		return nil, err
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", path); err == nil {
		_ = conn.Close()
		return nil, errors.New("a lab is already running: stop it, or give this one its own --socket")
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(path)
	}
	return new(net.ListenConfig).Listen(ctx, "unix", path)
}

func serveOrders(ctx context.Context, listener net.Listener, c *lab.Cluster) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serveOrder(ctx, conn, c)
	}
}

func serveOrder(ctx context.Context, conn net.Conn, c *lab.Cluster) {
	defer func() { _ = conn.Close() }()
	var o order
	if json.NewDecoder(conn).Decode(&o) != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn) // Ends when the sender hangs up.
		cancel()
	}()
	replies := replyWriter{json.NewEncoder(conn)}
	last := reply{Done: true}
	if err := o.carryOut(ctx, replies, c); err != nil {
		last.Error = err.Error()
	}
	_ = replies.Encode(last)
}

type replyWriter struct{ *json.Encoder }

func (w replyWriter) Write(text []byte) (int, error) {
	return len(text), w.Encode(reply{Text: string(text)})
}

// send gives the order to the running lab, and prints what it says.
func (o *order) send(ctx context.Context, out io.Writer, socket string) error {
	if err := o.check(); err != nil {
		return err
	}
	path, err := socketPath(socket)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return fmt.Errorf(`no lab is running: start one with "lab up" (%w)`, err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(o); err != nil {
		return err
	}
	for replies := json.NewDecoder(conn); ; {
		var r reply
		if err := replies.Decode(&r); err != nil {
			return fmt.Errorf("the lab has stopped: %w", err)
		}
		if r.Error != "" {
			return errors.New(r.Error)
		}
		if _, err := io.WriteString(out, r.Text); err != nil || r.Done {
			return err
		}
	}
}
