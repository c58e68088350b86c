package jmx

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"net"
	"net/http/httptest"
	"sync"
	"testing"
)

// listen serves each connection to a loopback port with handle, until the test ends.
func listen(t *testing.T, secure *tls.Config, handle func(net.Conn)) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = c.Close() }()
				if secure != nil {
					handle(tls.Server(c, secure))
				} else {
					handle(c)
				}
			}()
		}
	}()
	return l.Addr().(*net.TCPAddr).Port
}

func closedPort(t *testing.T) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	return l.Addr().(*net.TCPAddr).Port
}

// certificates returns the two sides of a TLS connection to 127.0.0.1.
func certificates(t *testing.T) (server *tls.Config, client func() (*tls.Config, error)) {
	t.Helper()
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return &tls.Config{Certificates: s.TLS.Certificates}, func() (*tls.Config, error) {
		return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}, nil
	}
}

// agent imitates the JDK's JMX agent. Each attribute's value is its own name, and each pattern matches itself.
type agent struct {
	mu         sync.Mutex
	advertised int    // the connector's port
	factory    string // of the stubs
	password   string
	frozen     bool // swallows reads without answering

	sessions                map[objectID]bool
	logins, unacked, dialed int
}

func (a *agent) with(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *agent) serve(c net.Conn) {
	in := &input{r: bufio.NewReader(c), budget: 1 << 30}
	in.expect(hello, "")
	if in.err != nil {
		return
	}
	a.with(func() { a.dialed++ })
	_, _ = io.WriteString(c, "\x4E\x00\x00\x00\x00\x00\x00")
	for in.err == nil {
		switch in.byte() {
		case msgDGCAck:
			in.skip(14)
			a.with(func() { a.unacked-- })
		case msgCall:
			in.skip(6)
			var target objectID
			copy(target[:], in.bytes(22))
			in.skip(4)
			m := method(in.uint(8))
			d := decoder{input: in}
			args := make([]value, map[method]int{methodLookup: 1, methodNewClient: 1, methodQueryNames: 3, methodGetAttribute: 3}[m])
			for i := range args {
				args[i] = d.value()
			}
			if in.err != nil {
				return
			}
			var answer call
			a.with(func() { answer = a.answer(target, m, args) })
			_, _ = c.Write(answer)
		}
	}
}

func (a *agent) answer(target objectID, m method, args []value) call {
	switch {
	case m == methodLookup:
		return a.stub(objectID{1})
	case m == methodNewClient:
		a.logins++
		var password string
		if credentials, ok := args[0].(*object); ok {
			password = credentials.contents[1].(string)
		}
		if password == "quoted-back" {
			return throw("java.lang.SecurityException", "no such token: "+password)
		} else if password != a.password {
			return throw("java.lang.SecurityException", "Authentication failed! Invalid username or password")
		}
		id := objectID{2, byte(a.logins)}
		if a.sessions == nil {
			a.sessions = map[objectID]bool{}
		}
		a.sessions[id] = true
		return a.stub(id)
	case !a.sessions[target]:
		return throw("java.rmi.NoSuchObjectException", "no such object in table")
	case m == methodClose:
		delete(a.sessions, target)
		return returning(returnValue)
	case a.frozen:
		return nil
	case m == methodQueryNames:
		set := append(returning(returnValue), tcObject).class("java.util.HashSet", 0, scSerializable|scWriteMethod)
		return append(set.name(Name(args[0].(*object).contents[0].(string))), tcEndBlockData)
	case args[1] == "missing":
		return throw("javax.management.AttributeNotFoundException", "missing")
	case args[1] == "broken":
		return throw("javax.management.RuntimeMBeanException", "the getter failed")
	}
	return returning(returnValue).string(args[1].(string))
}

func (a *agent) stub(id objectID) call {
	a.unacked++
	c := append(returning(returnValue), tcObject).class("java.rmi.server.RemoteObject", 0, scSerializable|scWriteMethod)
	// Nothing listens at the advertised host.
	address := binary.BigEndian.AppendUint32([]byte("\x00\x0BUnicastRef2\x01\x00\x09127.0.0.2"), uint32(a.advertised))
	c = append(append(c, tcBlockData, byte(len(address))), address...)
	if a.factory != "" {
		c = append(c, tcObject).class(a.factory, 0, scSerializable)
	}
	return append(append(append(c, tcBlockData, 23), id[:]...), 1, tcEndBlockData)
}

func returning(kind byte) call {
	return append(append(call("\x51"+streamHeader+"\x77\x0F"), kind), make([]byte, 14)...)
}

func throw(class, message string) call {
	c := append(returning(returnException), tcObject).class(class, 0, scSerializable)
	c = append(c[:len(c)-5], "\x00\x01L\x00\x0DdetailMessage"...).string("Ljava/lang/String;")
	return append(c, tcNull, tcEndBlockData, tcNull).string(message)
}
