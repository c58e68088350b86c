package lab

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const (
	loopback = "127.0.0.1"
	// The range lies below the ephemeral ports of Linux and macOS, so that no outgoing
	// connection takes the port of a node while it restarts.
	firstPort, portCount = 12000, 20000
)

// FreeAddr returns a loopback host:port on which nothing listens.
func FreeAddr() (string, error) { return portSet{}.take() }

// portSet remembers addresses that were handed out but may not be bound yet.
type portSet map[string]bool

func (taken portSet) take() (string, error) {
	var lastErr error
	for range 200 {
		addr := net.JoinHostPort(loopback, strconv.Itoa(firstPort+rand.IntN(portCount)))
		if taken[addr] {
			continue
		}
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			lastErr = err
			continue
		}
		taken[addr] = true
		return addr, listener.Close()
	}
	return "", fmt.Errorf("no free loopback port: %w", lastErr)
}

// portOf returns the port of an address made by take.
func portOf(addr string) string { return addr[len(loopback)+1:] }
