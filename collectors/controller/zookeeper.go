package controller

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	zooKeeperSession  = 10 * time.Second
	maxZooKeeperReply = 1 << 20
	controllerEpoch   = "the controller epoch"
)

// readZooKeeperMode believes ZooKeeper where it can be read, and otherwise the majority of the brokers.
func (t *tracker) readZooKeeperMode(ctx context.Context, report poll.Report, named []int32) snapshot.Controller {
	if t.zooKeeper == nil {
		report.Note(slog.LevelInfo, snapshot.Gap{What: controllerEpoch, Why: "in ZooKeeper mode only ZooKeeper has it", Fix: "set --zookeeper.server to the brokers' zookeeper.connect"})
		return fromBrokers(named)
	}
	ctx, cancel := poll.Share(ctx, 0.7)
	defer cancel()
	c, err := t.zooKeeper.read(ctx)
	if err != nil {
		report.FailWith(slog.LevelWarn, snapshot.Gap{
			What: controllerEpoch, Why: "ZooKeeper: " + err.Error(), Fix: "give --zookeeper.server the brokers' zookeeper.connect, with its chroot",
		})
		return fromBrokers(named)
	}
	return c
}

func fromBrokers(named []int32) snapshot.Controller {
	c := snapshot.Controller{Elected: opt.Value[bool]{Known: len(named) > 0}}
	votes := map[int32]int{}
	for _, id := range named {
		if votes[id]++; id >= 0 && (!c.ID.Known || votes[id] > votes[c.ID.V]) {
			c.Elected, c.ID = opt.Of(true), opt.Of(id)
		}
	}
	return c
}

// zooKeeper reads two znodes, and never writes.
type zooKeeper struct {
	servers []string
	chroot  string
	conn    *zk.Conn
}

func newZooKeeper(connectStrings []string) (*zooKeeper, error) {
	z := &zooKeeper{}
	for _, connect := range connectStrings {
		hosts, path, _ := strings.Cut(connect, "/")
		if path = strings.Trim(path, "/ "); path != "" {
			if z.chroot != "" && z.chroot != "/"+path {
				return nil, fmt.Errorf("--zookeeper.server names two chroots, %s and /%s: give one", z.chroot, path)
			}
			z.chroot = "/" + path
		}
		z.servers = append(z.servers, strings.FieldsFunc(hosts, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	return z, nil
}

func (z *zooKeeper) close() {
	if z.conn != nil {
		go z.conn.Close() // it waits a second for a server that is gone
		z.conn = nil
	}
}

// read puts a deadline on a library that has none: the session is handed to a goroutine, and taken back only on success.
func (z *zooKeeper) read(ctx context.Context) (snapshot.Controller, error) {
	type result struct {
		conn       *zk.Conn
		controller snapshot.Controller
		err        error
	}
	done := make(chan result)
	r := result{conn: z.conn}
	z.conn = nil
	go func() {
		if r.conn == nil {
			r.conn, _, r.err = zk.Connect(z.servers, zooKeeperSession, zk.WithDialer(dialGuarded),
				zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithMaxBufferSize(maxZooKeeperReply))
		}
		if r.err == nil {
			stop := context.AfterFunc(ctx, r.conn.Close)
			r.controller, r.err = readZnodes(r.conn, z.chroot)
			stop()
		}
		select {
		case done <- r:
		case <-ctx.Done():
			if r.conn != nil {
				r.conn.Close()
			}
		}
	}()
	select {
	case r := <-done:
		if z.conn = r.conn; r.err != nil {
			z.close()
		}
		return r.controller, r.err
	case <-ctx.Done():
		return snapshot.Controller{}, kafka.ErrNoAnswer
	}
}

func readZnodes(conn *zk.Conn, chroot string) (snapshot.Controller, error) {
	// The epoch is read last: both change in one transaction, so a new controller never comes with the old epoch.
	holder, _, holderErr := conn.Get(chroot + "/controller")
	if holderErr != nil && !errors.Is(holderErr, zk.ErrNoNode) {
		return snapshot.Controller{}, fmt.Errorf("%s/controller: %w", chroot, holderErr)
	}
	text, _, err := conn.Get(chroot + "/controller_epoch")
	if err != nil {
		return snapshot.Controller{}, fmt.Errorf("%s/controller_epoch: %w", chroot, err)
	}
	epoch, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 32)
	if err != nil {
		return snapshot.Controller{}, fmt.Errorf("%s/controller_epoch holds no number", chroot)
	}
	c := snapshot.Controller{Epoch: opt.Of(int32(epoch)), Elected: opt.Of(holderErr == nil)}
	var registration struct {
		BrokerID *int32 `json:"brokerid"`
	}
	if json.Unmarshal(holder, &registration) == nil && registration.BrokerID != nil {
		c.ID = opt.Of(*registration.BrokerID)
	}
	return c, nil
}

// guardedConn checks the first reply's length, the only one that the library allocates for without a limit.
type guardedConn struct {
	net.Conn
	prefix []byte
}

func dialGuarded(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(context.Background(), network, address)
	if err != nil {
		return nil, err
	}
	return &guardedConn{Conn: conn}, nil
}

func (c *guardedConn) Read(b []byte) (int, error) {
	const lengthBytes = 4
	n, err := c.Conn.Read(b)
	c.prefix = append(c.prefix, b[:min(n, lengthBytes-len(c.prefix))]...)
	if len(c.prefix) == lengthBytes && binary.BigEndian.Uint32(c.prefix) > maxZooKeeperReply {
		return 0, errors.New("the port does not speak ZooKeeper's protocol")
	}
	return n, err
}
