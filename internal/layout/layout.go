// Package layout prints headed blocks of labelled, wrapped text, in colour only on a terminal.
package layout

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Colour is an ANSI graphic rendition.
type Colour string

// The colours.
const (
	Plain  Colour = "1"
	Red    Colour = "1;31"
	Green  Colour = "1;32"
	Yellow Colour = "1;33"
	Cyan   Colour = "1;36"
	faint  Colour = "2"
)

const (
	widest     = 100
	labelWidth = 11
	margin     = 2 + labelWidth
)

// Page collects text for one writer. Callers pass only text without control characters.
type Page struct {
	out    io.Writer
	text   strings.Builder
	colour bool
	width  int
}

// NewPage fits a page to out.
func NewPage(out io.Writer) *Page {
	p := &Page{out: out, width: widest}
	if file, ok := out.(*os.File); ok && Interactive(file) {
		p.colour = os.Getenv("NO_COLOR") == ""
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 2*margin {
			p.width = min(columns, widest)
		}
	}
	return p
}

// Interactive reports whether stream is a terminal that understands escapes.
func Interactive(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Heading starts a block.
func (p *Page) Heading(colour Colour, tag, title string) {
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	p.text.WriteString(p.paint(colour, tag))
	if title != "" {
		p.text.WriteString(" " + title)
	}
	p.text.WriteByte('\n')
}

// Field prints each paragraph wrapped, with the label beside the first. Empty paragraphs are left out.
func (p *Page) Field(label string, paragraphs ...string) {
	for _, paragraph := range paragraphs {
		for _, line := range wrap(paragraph, p.width-margin) {
			p.Verbatim(label, line)
			label = ""
		}
	}
}

// Verbatim prints lines unbroken, so that they can be copied.
func (p *Page) Verbatim(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(&p.text, "  %s%s\n", p.paint(faint, fmt.Sprintf("%-*s", labelWidth, label)), line)
			label = ""
		}
	}
}

// Flush writes the page.
func (p *Page) Flush() error {
	_, err := io.WriteString(p.out, p.text.String())
	return err
}

func (p *Page) paint(colour Colour, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

func wrap(text string, width int) []string {
	var lines []string
	line := ""
	for word := range strings.SplitSeq(text, " ") {
		switch {
		case line == "":
			line = word
		case utf8.RuneCountInString(line)+1+utf8.RuneCountInString(word) > width:
			lines, line = append(lines, line), word
		default:
			line += " " + word
		}
	}
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}
