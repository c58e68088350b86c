package lab

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"sync"
)

const unknownNode int32 = -1

// proxy forwards TCP connections, except those of nodes that have been cut off.
type proxy struct {
	listener net.Listener
	target   string
	identify func(firstFrame []byte) int32

	mu    sync.Mutex
	cut   map[int32]bool
	conns map[net.Conn]int32
}

func startProxy(addr, target string, identify func(firstFrame []byte) int32) (*proxy, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, target: target, identify: identify, cut: map[int32]bool{}, conns: map[net.Conn]int32{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(conn)
		}
	}()
	return p, nil
}

func (p *proxy) forward(client net.Conn) {
	defer func() { _ = client.Close() }()
	// Kafka and ZooKeeper both open with a small frame behind a 32-bit length.
	const largestGreeting = 4096
	var seen bytes.Buffer
	var size uint32
	if binary.Read(io.TeeReader(client, &seen), binary.BigEndian, &size) != nil {
		return
	}
	if _, err := io.CopyN(&seen, client, int64(min(size, largestGreeting))); err != nil {
		return
	}
	if !p.admit(client, p.identify(seen.Bytes()[4:])) {
		return
	}
	defer p.forget(client)
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, io.MultiReader(&seen, client))
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (p *proxy) admit(conn net.Conn, node int32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.cut[node] {
		p.conns[conn] = node
	}
	return !p.cut[node]
}

func (p *proxy) forget(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
}

func (p *proxy) setCut(node int32, cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut[node] = cut
	for conn, owner := range p.conns {
		if cut && owner == node {
			_ = conn.Close()
		}
	}
}

// close stops accepting. Open connections end with the nodes that hold them.
func (p *proxy) close() { _ = p.listener.Close() }

// nodeByClientID tells which node sent a Kafka request to a controller. Its client id is
// "raft-client-ID" for the metadata log, and "ID" for heartbeats and forwarded requests.
func nodeByClientID(request []byte) int32 {
	const clientIDAt = 10 // after the API key, the version, the correlation id and its own length
	if len(request) < clientIDAt {
		return unknownNode
	}
	end := clientIDAt + int(binary.BigEndian.Uint16(request[clientIDAt-2:]))
	if end > len(request) {
		return unknownNode
	}
	id, err := strconv.ParseInt(string(bytes.TrimPrefix(request[clientIDAt:end], []byte("raft-client-"))), 10, 32)
	if err != nil {
		return unknownNode
	}
	return int32(id)
}
