package words

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Inert makes text safe to show: control characters, invisible formatting and invalid UTF-8 become
// escapes such as \n and \x1b. It leaves HTML alone, for the template to escape.
func Inert(text string) string {
	if Printable(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		_, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; Printable(char) {
			out.WriteString(char)
		} else {
			quoted := strconv.Quote(char)
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// ShellQuote makes word one literal argument of a printed command. A word that cannot be shown as it is
// takes the $'…' form of bash, zsh and POSIX.1-2024, so that the command stays on one line and still names the same bytes.
func ShellQuote(word string) string {
	if bare(word) {
		return word
	}
	if Printable(word) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var out strings.Builder
	out.WriteString("$'")
	for _, b := range []byte(word) {
		// Octal, because it has a fixed width. The quote and the dollar are escaped too, so that
		// a shell which lacks this form still sees one inert word.
		if b < ' ' || b > '~' || strings.IndexByte(`'\$!`+"`", b) >= 0 {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	out.WriteByte('\'')
	return out.String()
}

// Name puts an id into a sentence: as it is when plain, else quoted, so that it cannot pass for our own words.
func Name(id string) string {
	const longest = 200 // Kafka allows 32,767 bytes
	if len(id) > longest {
		return strconv.Quote(id[:longest]) + "..."
	}
	if bare(strings.TrimSuffix(id, "*")) { // which stands for many ids
		return id
	}
	return strconv.Quote(id)
}

// Printable reports whether text can be shown as it is.
func Printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) })
}

func bare(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		return !alphanumeric && !strings.ContainsRune("._-:,/@+", r)
	})
}

// InertJSON respells the unprintable characters of a JSON document without changing what it decodes to.
func InertJSON(document string) string {
	var out strings.Builder
	for _, r := range document {
		if r == '\n' || strconv.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
