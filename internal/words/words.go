// Package words spells numbers, durations and lists, and makes the ids that clients chose safe to show.
package words

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Count spells "1 line" or "2 lines".
func Count[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Span spells a duration to the second, or to the minute beyond an hour: 45s, 2m, 1h5m, 12d.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0).Round(time.Second); {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= time.Hour:
		d = d.Round(time.Minute)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Figure spells a measured number with no more digits than it deserves.
func Figure(x float64) string {
	if x >= 10 {
		return strconv.FormatFloat(math.Round(x), 'f', 0, 64)
	}
	return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64)
}

// Percent spells a share of 1.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

// Sentence gives text, which may come from a broker or the network, a capital and one full stop.
// A first word that is not plain letters may be an address or a flag, and stays as it is.
func Sentence(text string) string {
	if text = strings.TrimRight(text, ". "); text == "" {
		return ""
	}
	if word, _, _ := strings.Cut(text, " "); word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return text + "."
}

// Distinct returns a sorted copy without repeats, never nil.
func Distinct[T cmp.Ordered](items []T) []T {
	sorted := append([]T{}, items...)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// Clock spells a time in UTC, with its date unless that is the one of now.
func Clock(t, now time.Time) string {
	if t, now = t.UTC(), now.UTC(); t.Format(time.DateOnly) != now.Format(time.DateOnly) {
		return t.Format(time.DateTime + " MST")
	}
	return t.Format(time.TimeOnly + " MST")
}

// Bytes spells a size in binary units: 512 B, 1.5 GiB.
func Bytes[N int64 | float64](n N) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return Figure(size) + " " + units[0]
}

// Seconds is Span for a number of seconds, however large.
func Seconds(s float64) string { return Span(time.Duration(min(s, 1e9) * float64(time.Second))) }

// Estimate spells a time that is foreseen, and so is not exact.
func Estimate(s float64) string {
	if s >= 600 {
		s = math.Round(s/60) * 60
	}
	return Seconds(s)
}

// Advice is a fix, and the command that it ends in, if any.
type Advice struct{ Text, Command string }

var endsInCommand = regexp.MustCompile(`^(.*?): (kafka-[a-z-]+\.sh .*)$`)

// AdviceOf splits the command off, so that it can be copied alone.
func AdviceOf(fix string) Advice {
	if parts := endsInCommand.FindStringSubmatch(fix); parts != nil {
		return Advice{parts[1], parts[2]}
	}
	return Advice{Text: fix}
}
