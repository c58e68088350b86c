package exposition

import (
	"bytes"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// flushAt is how many bytes of names and labels make a piece of a scrape. Values do not count, and a large family
// ends a piece, so that the cuts stay in place from poll to poll.
const flushAt = 48 << 10

// writeText streams the families in the text format, with the very lines that client_golang writes.
func writeText(w io.Writer, families []metric.Family, sources []Source) error {
	sink := &textSink{out: w, buffer: make([]byte, 0, 2*flushAt)}
	escapeHelp := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	for i := range families {
		family := &families[i]
		sink.header = "# HELP " + family.Name + " " + escapeHelp.Replace(family.Help) + "\n# TYPE " + family.Name + " " + string(family.Kind) + "\n"
		for _, source := range sources {
			if sink.err == nil && !source.Omitted[family.Name] {
				sink.begin(&family.Desc, source.constantLabels(&family.Desc))
				family.Collect(source.Snapshot, sink)
			}
		}
	}
	sink.flush()
	return sink.err
}

type textSink struct {
	out    io.Writer
	buffer []byte
	// buffered and written count the bytes of names and labels: in the buffer, and of the family so far.
	buffered, written int
	err               error
	// header is written before a family's first sample, so a family without any leaves no trace.
	header string
	// A line is each slot's fixed text and label value in turn, then tail and the sample's value.
	name   string
	slots  []slot
	tail   string
	shared []byte // Run's scratch space
}

type slot struct {
	fixed string
	index int // into the sample's label values
}

// begin lays out the line of one family in one cluster, with the labels sorted by name.
func (s *textSink) begin(desc *metric.Desc, constant map[string]string) {
	if s.written >= flushAt {
		s.flush()
	}
	s.written = 0
	names := slices.AppendSeq(slices.Clone(desc.Labels), maps.Keys(constant))
	slices.Sort(names)
	s.name, s.slots = desc.Name, s.slots[:0]
	fixed, separator := []byte(desc.Name), "{"
	for _, name := range names {
		fixed = append(fixed, separator+name+`="`...)
		separator = `",`
		if index := slices.Index(desc.Labels, name); index >= 0 {
			s.slots = append(s.slots, slot{string(fixed), index})
			fixed = fixed[:0]
		} else {
			fixed = appendEscaped(fixed, constant[name])
		}
	}
	if len(names) > 0 {
		fixed = append(fixed, `"}`...)
	}
	s.tail = string(fixed) + " "
}

func (s *textSink) Sample(value float64, labelValues []string) {
	line := s.startLine()
	for _, slot := range s.slots {
		line = appendEscaped(append(line, slot.fixed...), labelValues[slot.index])
	}
	s.endLine(append(line, s.tail...), value)
}

// Run writes the text on both sides of the partition number once, and copies it for each partition.
func (s *textSink) Run(values []opt.Value[int64], labelValues []string) {
	shared, gap := s.shared[:0], 0
	for _, slot := range s.slots {
		if shared = append(shared, slot.fixed...); slot.index == len(labelValues)-1 {
			gap = len(shared)
		} else {
			shared = appendEscaped(shared, labelValues[slot.index])
		}
	}
	shared = append(shared, s.tail...)
	s.shared = shared
	before, after := shared[:gap], shared[gap:]
	for partition, value := range values {
		if value.Known {
			line := strconv.AppendInt(append(s.startLine(), before...), int64(partition), 10)
			s.endLine(append(line, after...), float64(value.V))
		}
	}
}

// Histogram needs a family with a label of its own.
func (s *textSink) Histogram(h *snapshot.Histogram, labelValues []string) {
	var labels []byte
	for _, slot := range s.slots {
		labels = appendEscaped(append(labels, slot.fixed...), labelValues[slot.index])
	}
	open := strings.TrimSuffix(string(labels[len(s.name):])+s.tail, "} ")
	write := func(suffix, le string, value float64) {
		s.endLine(append(s.startLine(), s.name+suffix+open+le+"} "...), value)
	}
	for i, bound := range h.Bounds() {
		write("_bucket", `,le="`+string(appendValue(nil, bound))+`"`, float64(h.Counts[i]))
	}
	write("_bucket", `,le="+Inf"`, float64(h.Count))
	write("_sum", "", h.Sum)
	write("_count", "", float64(h.Count))
}

func (s *textSink) startLine() []byte {
	if s.header != "" {
		s.buffer, s.header = append(s.buffer, s.header...), ""
	}
	return s.buffer
}

func (s *textSink) endLine(line []byte, value float64) {
	added := len(line) - len(s.buffer)
	s.buffered, s.written = s.buffered+added, s.written+added
	s.buffer = append(appendValue(line, value), '\n')
	if s.buffered >= flushAt {
		s.flush()
	}
}

func (s *textSink) flush() {
	if s.err == nil && len(s.buffer) > 0 {
		_, s.err = s.out.Write(s.buffer)
	}
	s.buffer, s.buffered = s.buffer[:0], 0
}

func appendEscaped(line []byte, value string) []byte {
	from := 0
	for i := range len(value) {
		switch c := value[i]; c {
		case '\\', '"':
			line, from = append(append(line, value[from:i]...), '\\', c), i+1
		case '\n':
			line, from = append(append(line, value[from:i]...), '\\', 'n'), i+1
		}
	}
	return append(line, value[from:]...)
}

// appendValue spells a number as strconv's shortest 'g' format does, which takes an exponent from a million.
// Nearly all are whole, and then their digits are the shortest.
func appendValue(line []byte, value float64) []byte {
	switch {
	case value != math.Trunc(value) || value <= -1e6 || value >= 1e15:
		return strconv.AppendFloat(line, value, 'g', -1, 64)
	case value < 1e6:
		return strconv.AppendInt(line, int64(value), 10)
	}
	first := len(line)
	line = strconv.AppendInt(append(line, 0), int64(value), 10)
	exponent := byte(len(line) - first - 2)
	line[first], line[first+1] = line[first+1], '.'
	return append(bytes.TrimSuffix(bytes.TrimRight(line, "0"), []byte(".")), 'e', '+', '0'+exponent/10, '0'+exponent%10)
}
