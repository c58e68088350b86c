package statuspage

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

// notKnown stands for a value that could not be read, which must never look like zero.
const notKnown = "–"

func formatters() template.FuncMap {
	return template.FuncMap{
		"inert":          words.Inert,
		"id":             formatID,
		"key":            key,
		"number":         formatAny,
		"bytes":          formatBytes,
		"size":           words.Bytes[int64],
		"duration":       formatDuration,
		"seconds":        formatSeconds,
		"span":           func(seconds float64) string { return formatSeconds(opt.Of(seconds)) },
		"between":        func(from, to time.Time) string { return formatDuration(max(to.Sub(from), 0).Round(time.Second)) },
		"plural":         plural,
		"runs":           formatRuns,
		"clock":          func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"moment":         func(t, now time.Time) string { return strings.TrimSuffix(words.Clock(t, now), " UTC") },
		"stamp":          stamp,
		"clusterLink":    clusterLink,
		"groupLink":      groupLink,
		"topicLink":      topicLink,
		"brokerLink":     brokerLink,
		"okDespiteAlert": okDespiteAlert,
		"advice":         words.AdviceOf,
		"groupBadges":    groupBadges,
		"topicBadges":    topicBadges,
		"brokerBadges":   brokerBadges,
		"eventBadge":     eventBadge,
		"progressBadge":  badgeOf[api.Progress],
		"partitionBadge": badgeOf[api.PartitionState],
		"cacheFill":      cacheFill,
		"diskFill":       diskFill,
		"lasted":         lasted,
		"ending":         ending,
		"value":          formatValue,
		"prose":          prose[api.Status],
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// formatID shows an id that a client chose. Kafka allows it to be empty, or 32,767 bytes long.
func formatID(id string) string {
	const longest = 300
	if strings.TrimSpace(id) == "" {
		return strconv.Quote(id)
	}
	if len(id) > longest {
		return words.Inert(strings.ToValidUTF8(id[:longest], "")) + "…"
	}
	return words.Inert(id)
}

// formatAny exists because templates cannot call generic functions.
func formatAny(value any) (string, error) {
	switch v := value.(type) {
	case int:
		return formatCount(int64(v)), nil
	case int64:
		return formatCount(v), nil
	case opt.Value[int]:
		return formatKnown(v), nil
	case opt.Value[int32]:
		return formatKnown(v), nil
	case opt.Value[int64]:
		return formatKnown(v), nil
	case opt.Value[float64]:
		return formatKnown(v), nil
	}
	return "", fmt.Errorf("%T is not a number", value)
}

func formatKnown[T int | int32 | int64 | float64](v opt.Value[T]) string {
	if !v.Known {
		return notKnown
	}
	return formatCount(int64(v.V))
}

// formatCount groups thousands.
func formatCount(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// formatRate never rounds a rate above zero down to it.
func formatRate(perSecond float64) string {
	switch {
	case perSecond == 0:
		return "0"
	case perSecond < 0.01:
		return "<0.01"
	case perSecond < 1:
		return strconv.FormatFloat(perSecond, 'f', 2, 64)
	case perSecond < 100:
		return strconv.FormatFloat(perSecond, 'f', 1, 64)
	}
	return formatCount(int64(math.Round(perSecond)))
}

func formatDuration(d time.Duration) string {
	switch seconds := int64(d.Round(time.Second).Seconds()); {
	case d > 0 && d < time.Millisecond:
		return "<1 ms"
	case d > 0 && d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case seconds < 120:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%d min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%d h", seconds/3600)
	default:
		return fmt.Sprintf("%d days", seconds/86400)
	}
}

func formatSeconds(v opt.Value[float64]) string {
	if !v.Known {
		return notKnown
	}
	return formatDuration(time.Duration(v.V * float64(time.Second)))
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatCount(int64(n)) + " " + noun
}

// prose turns a constant such as falling_behind into prose.
func prose[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

func formatBytes(size opt.Value[int64]) string {
	if !size.Known {
		return notKnown
	}
	return words.Bytes(size.V)
}

// formatFigure spells a value of a chart.
func formatFigure(value opt.Value[float64], unit string) string {
	switch {
	case !value.Known:
		return notKnown
	case unit == "ratio":
		return words.Percent(value.V)
	case strings.HasPrefix(unit, "bytes"):
		return words.Bytes(value.V)
	case strings.HasSuffix(unit, "per second"):
		return formatRate(value.V)
	}
	return formatKnown(value)
}

// formatRuns folds sorted partition numbers into runs: 0-3, 7.
func formatRuns(sorted []int32) string {
	var runs []string
	for i := 0; i < len(sorted); i++ {
		run, first := strconv.Itoa(int(sorted[i])), i
		for i+1 < len(sorted) && sorted[i+1] == sorted[i]+1 {
			i++
		}
		if i > first {
			run += "-" + strconv.Itoa(int(sorted[i]))
		}
		runs = append(runs, run)
	}
	return strings.Join(runs, ", ")
}

// cacheFill is a percentage. It is never a warning by itself: a full cache that evicts only dead sessions is harmless.
func cacheFill(b api.Broker) opt.Value[int] {
	return opt.Value[int]{V: min(int(100*b.Sessions.V/float64(max(b.SessionSlots.V, 1))), 100), Known: b.Sessions.Known && b.SessionSlots.V > 0}
}

func diskFill(d api.LogDir) opt.Value[int] {
	return opt.Value[int]{V: int(100 - 100*float64(d.FreeBytes.V)/float64(max(d.TotalBytes.V, 1))), Known: d.FreeBytes.Known && d.TotalBytes.V > 0}
}
