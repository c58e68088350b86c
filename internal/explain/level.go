package explain

import "bytes"

// level is how grave a line's logger called it.
type level int

const (
	noLevel level = iota
	routine
	warning
	failure
)

// levelOf takes a level field if there is one, or else the first level in the line's prefix.
func levelOf(line []byte) level {
	const longestPrefix = 160
	switch {
	case len(line) > 2 && line[0] == '%' && line[2] == '|': // librdkafka gives syslog's number
		return levelNumbered(line[1])
	case len(line) > 5 && line[5] == ' ' && isDigit(line[1]) && isDigit(line[4]) && isUpper(line[0]): // klog: E0301
		return levelNamed(line[:1])
	case len(line) > 0 && line[len(line)-1] == '}':
		if l := levelField(line); l != noLevel {
			return l
		}
	}
	if word := firstWord(line[:min(len(line), len("warning"))]); hasPrefix(line[len(word):], ":") && len(word) > 2 && levelNamed(word) != noLevel {
		return levelNamed(word) // .NET's "fail:"
	}
	prefix := line[:min(len(line), longestPrefix)]
	for i := nextMark(prefix, 0); i < len(prefix); i = nextMark(prefix, i+1) {
		c, start := line[i], i+1
		switch {
		case c == escape:
			start = i + colourLength(line[i:])
		case isUpper(c):
			if start = i; i > 0 && (isLetter(line[i-1]) || isDigit(line[i-1])) {
				continue
			}
		}
		word := firstWord(line[start:])
		if len(word) > 2 && standsAsLevel(line[:start], word, line[start+len(word):]) {
			if l := levelNamed(word); l != noLevel {
				return l
			}
		}
		i = start + len(word) - 1
	}
	return noLevel
}

// nextMark passes lower-case words and numbers: a level is in capitals, or follows a bracket, an equals sign, a tab or a colour.
func nextMark(text []byte, from int) int {
	for i, c := range text[min(from, len(text)):] {
		if c-'A' <= '['-'A' || c == '=' || c < ' ' { // '[' follows 'Z'
			return from + i
		}
	}
	return len(text)
}

// levelField reads JSON's level, levelname, LogLevel or severity. It searches for their v, which is a rare letter.
func levelField(line []byte) level {
	for rest := line; ; {
		v := bytes.IndexByte(rest, 'v')
		if v < 0 {
			_, value, _ := bytes.Cut(line, []byte(`@l":"`)) // Serilog
			return levelNamed(firstWord(value))
		}
		if rest = rest[v+1:]; !hasPrefix(rest, "el") && !hasPrefix(rest, "erity") {
			continue
		}
		key := firstWord(rest)
		if rest = rest[len(key):]; hasPrefix(rest, `":`) || hasPrefix(rest, `\":`) {
			if l := levelNamed(firstWord(bytes.TrimLeft(rest, `\": `))); l != noLevel {
				return l
			}
		}
	}
}

func firstWord(text []byte) []byte {
	end := 0
	for end < len(text) && (isLetter(text[end]) || isDigit(text[end]) || text[end] == '_') {
		end++
	}
	return text[:end]
}

// standsAsLevel tells a level from the word "error" in a sentence: it is in capitals, or set off as a layout does.
func standsAsLevel(before, word, after []byte) bool {
	if isUpper(word[1]) || len(before) == 0 {
		return isUpper(word[1])
	}
	switch before[len(before)-1] {
	case '[':
		return hasPrefix(after, "]")
	case '\t':
		return hasPrefix(after, "\t")
	case '=':
		return bytes.HasSuffix(before, []byte("level="))
	default:
		return before[len(before)-1] == 'm' // the end of a colour
	}
}

func levelNamed(word []byte) level {
	var lower [len("information")]byte
	if len(word) > len(lower) {
		return noLevel
	}
	for i, c := range word {
		lower[i] = c | ' '
	}
	switch string(lower[:len(word)]) { // the numbers are those of pino and Bunyan
	case "error", "err", "eror", "erro", "fail", "fatal", "ftl", "severe", "critical", "crit", "panic", "e", "f", "50", "60":
		return failure
	case "warn", "warning", "wrn", "w", "40":
		return warning
	case "info", "information", "inf", "notice", "debug", "dbug", "dbg", "trace", "i", "10", "20", "30":
		return routine
	default:
		return noLevel
	}
}

func levelNumbered(digit byte) level {
	switch {
	case digit < '4':
		return failure
	case digit == '4':
		return warning
	default:
		return routine
	}
}
