package diagnose

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// shownNames bounds every list in prose.
const shownNames = 5

// Count spells "1 line" or "2 lines".
func Count[N ~int | ~int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Names lists the first few ids, and counts the rest.
func Names(ids []string) string { return list(ids, Name) }

func list[T any](items []T, spell func(T) string) string {
	words := make([]string, 0, shownNames)
	for _, item := range items[:min(len(items), shownNames)] {
		words = append(words, spell(item))
	}
	if more := len(items) - len(words); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), more)
	}
	return strings.Join(words, ", ")
}

func verbatim(text string) string { return text }

func numbers(ids []int32) string {
	return list(ids, func(id int32) string { return strconv.Itoa(int(id)) })
}

// span spells a duration to the second, or to the minute beyond an hour: 45s, 2m, 1h5m, 12d.
func span(d time.Duration) string {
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

// figure spells a measured number with no more digits than it deserves.
func figure(x float64) string {
	if x >= 10 {
		return strconv.FormatFloat(math.Round(x), 'f', 0, 64)
	}
	return strconv.FormatFloat(math.Round(x*100)/100, 'f', -1, 64)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

func (e *exam) ago(t time.Time) string { return span(e.c.Time.Sub(t)) + " ago" }

// over names the part of a window that was watched.
func (e *exam) over(window time.Duration) string { return span(min(window, e.watched())) }

// sentence gives text, which may come from a broker or the network, a capital and one full stop.
// A first word that is not plain letters may be an address or a flag, and stays as it is.
func sentence(text string) string {
	if text = strings.TrimRight(text, ". "); text == "" {
		return ""
	}
	if word, _, _ := strings.Cut(text, " "); word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return text + "."
}
