package jmx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// maxChunk bounds one string or block, and so what a length field can make us allocate.
const maxChunk = 1 << 20

var (
	errMalformed = errors.New("the answer is not valid JMX: check that this is the JVM's JMX port")
	errTooLarge  = errors.New("the JMX answer is larger than the limit on replies")
)

// input reads big-endian primitives within a budget of bytes. After its first failure it returns
// zeros and keeps that error, so a parser need only check err where it loops and where it ends.
type input struct {
	r      *bufio.Reader
	budget int
	err    error
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

// malformed takes a fixed text: quoting the bytes would make each poll's error a new one.
func (in *input) malformed(what string) {
	in.fail(fmt.Errorf("%w (%s)", errMalformed, what))
}

func (in *input) spend(n uint64) bool {
	if n > uint64(in.budget) {
		in.fail(errTooLarge)
	}
	if in.err != nil {
		return false
	}
	in.budget -= int(n)
	return true
}

// uint reads an unsigned integer of size bytes.
func (in *input) uint(size int) uint64 {
	if !in.spend(uint64(size)) {
		return 0
	}
	var n uint64
	for range size {
		b, err := in.r.ReadByte()
		if err != nil {
			in.fail(err)
			return 0
		}
		n = n<<8 | uint64(b)
	}
	return n
}

func (in *input) byte() byte { return byte(in.uint(1)) }

func (in *input) bytes(n uint64) []byte {
	if n > maxChunk {
		in.malformed("a string or block is too long")
	}
	if !in.spend(n) {
		return nil
	}
	b := make([]byte, n)
	if _, err := io.ReadFull(in.r, b); err != nil {
		in.fail(err)
		return nil
	}
	return b
}

func (in *input) skip(n uint64) {
	if in.spend(n) {
		_, err := in.r.Discard(int(n))
		in.fail(err)
	}
}

func (in *input) utf() string { return decodeUTF(in.bytes(in.uint(2))) }

// expect compares byte by byte, so that a short wrong answer fails without waiting for more.
func (in *input) expect(want, what string) {
	for i := range len(want) {
		if in.byte() != want[i] {
			in.malformed(what)
		}
	}
}
