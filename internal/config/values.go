package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/alecthomas/units"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// Duration is a time that may be written in days too.
type Duration time.Duration

// Size is a number of bytes that may be written with a unit.
type Size int

// Count is a whole number in decimal. The library would cut a fraction off, and read 010 as 8.
type Count int

// Pattern is an unanchored regular expression.
type Pattern struct{ *regexp.Regexp }

// List is a list that needs no brackets for one item.
type List[T any] []T

// UnmarshalYAML reads 1.5s or 1d.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error { return scalar(node, d, parseDuration) }

func (d Duration) String() string { return time.Duration(d).String() }

// Or returns the duration, or fallback if none was given.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return time.Duration(*d)
}

// UnmarshalYAML reads 1048576 or 128MiB.
func (s *Size) UnmarshalYAML(node *yaml.Node) error { return scalar(node, s, parseSize) }

// UnmarshalYAML reads 10000, 10_000 or 1e+06, as Helm writes a million.
func (c *Count) UnmarshalYAML(node *yaml.Node) error { return scalar(node, c, parseCount) }

// UnmarshalYAML compiles the expression.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) error {
	p.Regexp = regexp.MustCompile(".*") // for the checks that follow a mistake
	return scalar(node, &p.Regexp, parseRegexp)
}

// UnmarshalYAML has the library's older form, the only one in which the items are still decoded strictly.
func (l *List[T]) UnmarshalYAML(unmarshal func(any) error) error {
	if unmarshal(&[]yaml.Node{}) == nil {
		return unmarshal((*[]T)(l))
	}
	*l = make(List[T], 1)
	return unmarshal(&(*l)[0])
}

// scalar stores a parsed value, and leaves target alone after a mistake.
func scalar[T any](node *yaml.Node, target *T, parse func(string) (T, error)) error {
	if node.Kind != yaml.ScalarNode {
		return refuse(node, errNotScalar)
	}
	value, err := parse(node.Value)
	if err != nil {
		return refuse(node, err)
	}
	*target = value
	return nil
}

// parseDuration accepts Go's spellings (1.5s) and Prometheus's (1d).
func parseDuration(text string) (Duration, error) {
	compact := strings.ReplaceAll(text, " ", "")
	if d, err := time.ParseDuration(compact); err == nil {
		return Duration(d), nil
	}
	if d, err := model.ParseDuration(compact); err == nil {
		return Duration(d), nil
	}
	if _, err := strconv.ParseUint(compact, 10, 64); err == nil {
		return 0, fmt.Errorf("%s has no unit: write %[1]ss for seconds or %[1]sms for milliseconds", compact)
	}
	return 0, fmt.Errorf("%q is not a duration: write it like 15s, 2m or 1h30m", text)
}

func parseRegexp(text string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(text)
	switch {
	case err == nil:
		return re, nil
	case strings.HasPrefix(text, "*"):
		return nil, fmt.Errorf("%q is a wildcard, not a regular expression: write .* in place of *", text)
	case strings.Contains(text, "(?!") || strings.Contains(text, "(?<!"):
		return nil, fmt.Errorf("%q looks ahead or behind, which RE2 syntax lacks: use the exclude setting", text)
	}
	return nil, fmt.Errorf("%w: put a backslash before a character that is meant literally", err)
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "on", "1":
		return true, nil
	case "false", "f", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func parseFloat(text string) (float64, error) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("%q is not a number: write it like 5 or 0.5", text)
	}
	return f, nil
}

func parseCount(text string) (Count, error) {
	n, err := parseFloat(strings.ReplaceAll(text, "_", ""))
	if err != nil || n != math.Trunc(n) || math.Abs(n) >= 1<<53 {
		return 0, fmt.Errorf("%q is not a whole number: write up to 15 digits", text)
	}
	return Count(n), nil
}

func parseSize(text string) (Size, error) {
	if n, err := parseCount(text); err == nil {
		return Size(n), nil
	}
	compact := strings.ReplaceAll(text, " ", "")
	if strings.HasSuffix(compact, "i") { // Kubernetes writes 128Mi
		compact += "B"
	}
	n, err := units.ParseStrictBytes(compact)
	if err != nil {
		return 0, fmt.Errorf("%q is not a size: write it like 1048576, 512KiB or 128MiB", text)
	}
	return Size(n), nil
}

// Zone is the name of a time zone, such as Europe/Berlin. The empty one is that of this process.
type Zone string

// UnmarshalYAML refuses a name that is not known.
func (z *Zone) UnmarshalYAML(node *yaml.Node) error {
	return scalar(node, z, func(name string) (Zone, error) {
		if _, err := time.LoadLocation(name); err != nil {
			return "", fmt.Errorf("%q is not a time zone: write it like UTC or Europe/Berlin", name)
		}
		return Zone(name), nil
	})
}

// Location looks the zone up.
func (z Zone) Location() *time.Location {
	if location, err := time.LoadLocation(string(z)); err == nil && z != "" {
		return location
	}
	return time.Local
}
