package explain

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

const escape = 0x1b

// plainText undoes what a layout did to a message: JSON's escapes and a terminal's colours. It also drops the frames of a
// stack trace in a JSON field, since a method such as handleOffsetOutOfRange reports nothing. If it changes a line, it shortens it.
func plainText(line []byte) []byte {
	const mostLayers = 3 // a shipper's JSON around Docker's around the client's
	for range mostLayers {
		if bytes.IndexByte(line, '\\') < 0 || !bytes.Contains(line, []byte(`":`)) {
			break
		}
		line = unescape(line)
	}
	if bytes.IndexByte(line, escape) < 0 && bytes.IndexByte(line, '\n') < 0 {
		return line
	}
	text := make([]byte, 0, len(line))
	for part := range bytes.Lines(line) {
		if isFrame(bytes.TrimLeft(part, " \t")) {
			// The fields after the trace follow its last frame.
			_, part, _ = bytes.Cut(part, []byte(`",`))
		}
		for i := 0; i < len(part); i++ {
			if part[i] == escape {
				i += colourLength(part[i:]) - 1
			} else {
				text = append(text, part[i])
			}
		}
	}
	return text
}

// unescape works on a whole line, not on one field: it may be cut off, and any field may hold the message.
func unescape(line []byte) []byte {
	text := make([]byte, 0, len(line))
	for rest := string(line); rest != ""; {
		switch {
		case rest[0] != '\\':
			text, rest = append(text, rest[0]), rest[1:]
		case len(rest) > 1 && rest[1] == '/':
			text, rest = append(text, '/'), rest[2:]
		default:
			r, _, tail, err := strconv.UnquoteChar(rest, '"')
			if err != nil {
				r, tail = '\\', rest[1:]
			}
			text, rest = utf8.AppendRune(text, r), tail
		}
	}
	return text
}

// colourLength measures the escape that text starts with, such as ESC[1;31m.
func colourLength(text []byte) int {
	if rest := bytes.TrimLeft(text[1:], "[0123456789;"); hasPrefix(rest, "m") {
		return len(text) - len(rest) + 1
	}
	return 1
}
