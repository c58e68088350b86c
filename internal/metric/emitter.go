package metric

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Emitter passes samples to a sink without allocating, and makes their label values valid.
type Emitter struct {
	sink Sink
	// Consecutive samples mostly repeat a label value, so the last ones are kept to spare checking them again.
	// Both are empty for a sink that only counts.
	raw, valid []string
}

// Add emits one sample.
func (e *Emitter) Add(value float64, labelValues ...string) {
	e.setLabels(labelValues)
	e.sink.Sample(value, e.valid)
}

// Wants is false if samples with this first label value need not be worked out.
func (e *Emitter) Wants(first string) bool {
	picky, ok := e.sink.(PickySink)
	return !ok || picky.Wants(LabelValue(first))
}

// AddPartitions emits each known value with its index as the last label, after the given ones.
func (e *Emitter) AddPartitions(values []opt.Value[int64], labelValues ...string) {
	e.setLabels(labelValues)
	if runs, ok := e.sink.(RunSink); ok {
		runs.Run(values, e.valid)
		return
	}
	last := len(labelValues)
	for partition, v := range values {
		if v.Known {
			e.raw[last] = strconv.Itoa(partition)
			e.valid[last] = e.raw[last]
			e.sink.Sample(float64(v.V), e.valid)
		}
	}
}

// AddHistogram emits one histogram.
func (e *Emitter) AddHistogram(h *snapshot.Histogram, labelValues ...string) {
	e.setLabels(labelValues)
	if whole, ok := e.sink.(HistogramSink); ok {
		whole.Histogram(h, e.valid)
	} else {
		e.sink.Sample(float64(h.Count), e.valid)
	}
}

func (e *Emitter) setLabels(values []string) {
	for i, v := range values[:min(len(values), len(e.raw))] {
		if v != e.raw[i] {
			e.raw[i], e.valid[i] = v, LabelValue(v)
		}
	}
}

// AddKnown emits a value if it is known.
func AddKnown[T int | int32 | int64 | float64](e *Emitter, v opt.Value[T], labelValues ...string) {
	if v.Known {
		e.Add(float64(v.V), labelValues...)
	}
}

// Bool is 1 for true and 0 for false.
func Bool(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// LabelValue makes any string valid UTF-8 without ever mapping two strings to one. An invalid byte becomes
// U+FFFD and two hex digits; a genuine U+FFFD that could be read as such an escape is escaped byte by byte.
func LabelValue(s string) string {
	if utf8.ValidString(s) && !strings.Contains(s, string(utf8.RuneError)) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		char, rest := s[:size], s[size:]
		if r == utf8.RuneError && (size == 1 || startsWithHexPair(rest)) {
			for _, b := range []byte(char) {
				fmt.Fprintf(&out, "%c%02x", utf8.RuneError, b)
			}
		} else {
			out.WriteString(char)
		}
		s = rest
	}
	return out.String()
}

func startsWithHexPair(s string) bool {
	return len(s) >= 2 && strings.Trim(s[:2], "0123456789abcdef") == ""
}

// CutID is how a template cuts an id that a client chose, for an annotation or a link.
const CutID = "%.200s"

// Links reports whether the text in a link stands for an id.
func Links(text, id string) bool {
	label := LabelValue(id)
	return text == id || strings.HasPrefix(label, text) && fmt.Sprintf(CutID, label) == text
}
