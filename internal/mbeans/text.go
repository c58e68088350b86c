package mbeans

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	// maxLineBytes is the whole buffer. Longer lines are skipped, unless they are of a family that we need.
	maxLineBytes = 64 << 10
	// Samples that we need are kept, so both their number and their size are bounded.
	maxSamples     = 50_000
	maxSampleBytes = 8 << 20
)

var (
	errNotText = errors.New("the answer is not Prometheus text: check the URL's port and path")
	errCutOff  = errors.New("the metrics page ends in the middle of a line: check any proxy in front of the endpoint")
	errScrape  = errors.New("jmx_exporter could not read the JVM's MBeans (jmx_scrape_error is 1): look in its log")
	errTooMany = errors.New("the metrics page has far more series of the families that we read than one JVM has: " +
		"give the endpoint of a single JVM")
)

// page gathers what one reading needs from Prometheus text. It sees squashed family names: see squash.
type page interface {
	// wants is asked once for each run of samples of a family. The samples of other families are not parsed.
	wants(family string) bool
	// passesOver is asked before a sample of a wanted family is parsed or counted, with what follows its name.
	passesOver(family string, rest []byte) bool
	add(family string, s sample)
}

type sample struct {
	labels map[string]string // by squashed name
	value  float64
}

// squash reduces a name to lower-case letters and digits. Exporters differ mostly in case and separators:
// raft-metrics is raft_metrics in one and raftmetrics in the next.
func squash(name string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
			return c
		case 'A' <= c && c <= 'Z':
			return c - 'A' + 'a'
		}
		return -1
	}, name)
}

// scanText streams a page through p, in constant memory. Prometheus's own parsers hold the whole
// page, which runs to tens of megabytes on a large broker, for the hundred lines that we need.
func scanText(r io.Reader, p page) error {
	lines := bufio.NewReaderSize(r, maxLineBytes)
	s := textScanner{page: p}
	for {
		line, err := lines.ReadSlice('\n')
		switch {
		case err == nil:
			err = s.scan(line, true)
		case errors.Is(err, bufio.ErrBufferFull):
			if err = s.scan(line, false); err == nil {
				err = skipLine(lines)
			}
		case errors.Is(err, io.EOF):
			return s.finish(line)
		}
		if err != nil {
			return err
		}
	}
}

func skipLine(lines *bufio.Reader) error {
	for {
		if _, err := lines.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

type textScanner struct {
	page page
	// The last sample's name, as written and squashed, and whether the page wants it.
	name, family string
	wanted       bool

	samples, sampleBytes int
}

func (s *textScanner) scan(line []byte, whole bool) error {
	const scrapeError = "jmxscrapeerror"
	line = bytes.TrimSpace(line)
	if len(line) == 0 || line[0] == '#' {
		return nil
	}
	end := bytes.IndexAny(line, "{ \t")
	if end <= 0 {
		return errNotText
	}
	if string(line[:end]) != s.name {
		s.name = string(line[:end])
		if strings.ContainsFunc(s.name, isNotNameChar) {
			return errNotText
		}
		s.family = squash(s.name)
		s.wanted = s.page.wants(s.family) || s.family == scrapeError
	}
	if !s.wanted || s.page.passesOver(s.family, line[end:]) {
		return nil
	}
	s.samples++
	s.sampleBytes += len(line)
	if s.samples > maxSamples || s.sampleBytes > maxSampleBytes {
		return errTooMany
	}
	parsed, ok := parseSample(string(line[end:]))
	switch {
	case !ok || !whole:
		// Skipping it could turn an error count into a zero.
		return fmt.Errorf("a line of %.100s is not valid Prometheus text: check the endpoint's rules", s.name)
	case s.family == scrapeError && parsed.value != 0:
		return errScrape
	case isFinite(parsed.value):
		s.page.add(s.family, parsed)
	}
	return nil
}

// finish takes what follows the last newline.
func (s *textScanner) finish(rest []byte) error {
	rest = bytes.TrimSpace(rest)
	switch {
	case len(rest) == 0 || string(rest) == "# EOF":
		return nil
	case s.name == "":
		return errNotText
	}
	return errCutOff
}

func isNotNameChar(c rune) bool {
	return !strings.ContainsRune("_:.-", c) && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
}

// parseSample parses what follows a sample's name: labels if any, the value, and a timestamp that is ignored.
func parseSample(text string) (s sample, ok bool) {
	if rest, hasLabels := strings.CutPrefix(strings.TrimSpace(text), "{"); hasLabels {
		if s.labels, text, ok = cutLabels(rest); !ok {
			return s, false
		}
	}
	fields := strings.Fields(text)
	if len(fields) == 0 {
		return s, false
	}
	var err error
	s.value, err = strconv.ParseFloat(fields[0], 64)
	return s, err == nil
}

// cutLabels parses up to the closing brace, before which jmx_exporter 0.x leaves a comma.
func cutLabels(text string) (labels map[string]string, rest string, ok bool) {
	labels = map[string]string{}
	for {
		text = strings.TrimLeft(text, ", \t")
		if rest, closed := strings.CutPrefix(text, "}"); closed {
			return labels, rest, true
		}
		name, quoted, _ := strings.Cut(text, "=")
		if labels[squash(name)], text, ok = cutQuoted(strings.TrimLeft(quoted, " \t")); !ok {
			return nil, "", false
		}
	}
}

// cutQuoted unescapes the quoted string that text starts with. Label values and ObjectName values share this syntax.
func cutQuoted(text string) (unquoted, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		return "", "", false
	}
	var b strings.Builder
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return strings.ToValidUTF8(b.String(), "\uFFFD"), text[i+1:], true
		}
		if c == '\\' && i+1 < len(text) {
			i++
			if c = text[i]; c == 'n' {
				c = '\n'
			}
		}
		b.WriteByte(c)
	}
	return "", "", false
}
