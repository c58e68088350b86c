package jmx

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
)

const (
	returnValue     = 1
	returnException = 2

	// maxNameBytes bounds the names of one query. References let a short reply repeat a long name.
	maxNameBytes = 4 << 20
)

// reply is the answer to one call.
type reply struct {
	id     []byte // quoted when acknowledging the stubs in value
	value  value
	thrown *exception
}

// readReply must decode the whole reply, since nothing else tells where it ends.
func readReply(in *input) (reply, error) {
	in.expect(string(rune(msgReturn))+streamHeader+"\x77\x0F", "a reply was expected")
	kind := in.byte()
	if kind != returnValue && kind != returnException {
		in.malformed("an unknown kind of reply")
	}
	r := reply{id: in.bytes(14)}
	d := decoder{input: in}
	if v := d.value(); kind == returnValue {
		r.value = v
	} else {
		r.thrown = exceptionOf(v)
	}
	return r, in.err
}

// exception is a Java exception that a call threw.
type exception struct {
	class   string
	message string // of the deepest cause that has one
}

func (e *exception) Error() string {
	return fmt.Sprintf("the JVM answered with %.100q: %.200q", e.class, e.message)
}

func exceptionOf(v value) *exception {
	e := &exception{}
	o, _ := v.(*object)
	if o != nil {
		e.class = o.class.name
	}
	// An exception without a cause names itself as one, so the walk needs a bound.
	for i := 0; o != nil && i < 10; i++ {
		if message, _ := o.field("detailMessage").(string); message != "" {
			e.message = message
		}
		cause, ok := o.field("detail").(*object)
		if !ok {
			cause, _ = o.field("cause").(*object)
		}
		o = cause
	}
	return e
}

// stub says where a remote object lives. The host that it advertises is dropped: that is often
// unreachable, and following it would let a server send us, and the password, elsewhere.
type stub struct {
	port    int
	id      objectID
	factory string // the client socket factory's class; empty for plain sockets
}

const tlsFactory = "javax.rmi.ssl.SslRMIClientSocketFactory"

func stubOf(v value) (stub, error) {
	o, _ := v.(*object)
	if o != nil && o.is("java.lang.reflect.Proxy") {
		o, _ = o.field("h").(*object)
	}
	if o == nil || !o.is("java.rmi.server.RemoteObject") {
		return stub{}, fmt.Errorf("%w (a stub was expected)", errMalformed)
	}
	var s stub
	var reference []byte
	for _, part := range o.contents {
		switch part := part.(type) {
		case block:
			reference = append(reference, part...)
		case *object:
			s.factory = part.class.name
		}
	}
	in := input{r: bufio.NewReader(bytes.NewReader(reference)), budget: len(reference)}
	kind := in.utf()
	if kind == "UnicastRef2" {
		in.skip(1) // says whether a factory follows
	}
	in.utf() // the advertised host
	port := in.uint(4)
	copy(s.id[:], in.bytes(uint64(len(s.id))))
	if in.err != nil || !strings.HasPrefix(kind, "UnicastRef") || port == 0 || port > 65535 {
		return stub{}, fmt.Errorf("%w (a broken stub)", errMalformed)
	}
	s.port = int(port)
	return s, nil
}

// namesOf reads a Set of ObjectName.
func namesOf(v value) ([]Name, error) {
	set, ok := v.(*object)
	if !ok || !set.is("java.util.HashSet") {
		return nil, fmt.Errorf("%w (a set of names was expected)", errMalformed)
	}
	var names []Name
	size := 0
	for _, element := range set.contents {
		if _, isSize := element.(block); isSize {
			continue
		}
		var name string
		if o, ok := element.(*object); ok && len(o.contents) == 1 {
			name, _ = o.contents[0].(string)
		}
		if name == "" {
			return nil, fmt.Errorf("%w (a name was expected)", errMalformed)
		}
		if size += len(name); size > maxNameBytes {
			return nil, errTooLarge
		}
		names = append(names, Name(name))
	}
	return names, nil
}

func valueOf(v value) Value {
	if o, ok := v.(*object); ok && o.is("java.lang.Number") {
		v = o.field("value")
	}
	switch v := v.(type) {
	case string:
		return Value{Text: v}
	case int64:
		return Value{Number: float64(v), IsNumber: true}
	case float64:
		return Value{Number: v, IsNumber: true}
	}
	return Value{}
}
