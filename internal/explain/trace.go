package explain

import "bytes"

// part is the place that a line may have in a stack trace of Java, Python, .NET or Node.js.
type part int

const (
	message   part = iota // or the indented rest of one
	frame                 // names code, and so reports nothing
	exception             // the first of a trace
	causedBy              // a further exception
	traceback             // Python's announcement, after which an exception is due
)

// partOf also returns the line's indentation. Both are judged behind any collector's prefix.
func partOf(line []byte) (p part, indent int) {
	body := uncollected(line)
	text := body
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t' || hasPrefix(text, `\t`)) {
		if text[0] == '\\' { // Docker's JSON escapes a tab
			text = text[1:]
		}
		text = text[1:]
	}
	indent = len(body) - len(text)
	switch {
	case isFrame(text):
		return frame, indent
	case hasPrefix(text, "Caused by: "), hasPrefix(text, "Suppressed: "), hasPrefix(text, "---> "):
		return causedBy, indent
	case hasPrefix(text, "Traceback (most"), hasPrefix(text, "During handling of the above"), hasPrefix(text, "The above exception was"):
		return traceback, indent
	case isException(text):
		return exception, indent
	default:
		return message, indent
	}
}

func isFrame(text []byte) bool {
	if hasPrefix(text, "at ") {
		place, _, _ := bytes.Cut(text[len("at "):], []byte(" "))
		return bytes.ContainsAny(place, "./") && !isDigit(place[0]) || bytes.Contains(text, []byte(" (/"))
	}
	return hasPrefix(text, `File "`) || hasPrefix(text, "... ") && len(text) > 4 && isDigit(text[4])
}

// isException looks for a class's name, alone or before its message.
func isException(text []byte) bool {
	end := 0
	for end < len(text) && (isLetter(text[end]) || end > 0 && (isDigit(text[end]) || text[end] == '.' || text[end] == '_' || text[end] == '$')) {
		end++
	}
	name, rest := text[:end], text[end:]
	return len(name) > len("Error") && (bytes.HasSuffix(name, []byte("Exception")) || bytes.HasSuffix(name, []byte("Error"))) &&
		(len(rest) == 0 || rest[0] == ':' || rest[0] == '\\')
}

// uncollected strips what Docker, Compose and kubectl put before every line, a trace's too.
func uncollected(line []byte) []byte {
	const longestService = 64
	if hasPrefix(line, `{"log":"`) {
		return line[len(`{"log":"`):]
	}
	word, rest, _ := bytes.Cut(line[:min(len(line), longestService)], []byte(" "))
	switch bar := bytes.TrimLeft(rest, " "); {
	case hasPrefix(line, "[pod/"):
		_, line, _ = bytes.Cut(line, []byte(" "))
	case len(word) > 0 && hasPrefix(bar, "| "):
		line = line[len(word)+1+len(rest)-len(bar)+len("| "):]
	}
	if len(line) > len("2006-01-02T") && line[4] == '-' && line[10] == 'T' {
		_, line, _ = bytes.Cut(line, []byte(" "))
		if hasPrefix(line, "stdout F ") || hasPrefix(line, "stderr F ") {
			line = line[len("stdout F "):]
		}
	}
	return line
}
