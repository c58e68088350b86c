package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/units"
	"github.com/prometheus/common/model"
)

// setScalar stores text in v, as v's type and the hint ask.
func (d *decoder) setScalar(v reflect.Value, text string, h hint) error {
	switch target := v.Addr().Interface().(type) {
	case *time.Duration, *model.Duration:
		return store(v.SetInt, parseDuration, text)
	case *regexp.Regexp:
		return store(func(re *regexp.Regexp) { *target = *re }, parseRegexp, text)
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	}
	switch {
	case v.Kind() == reflect.String && h == pathHint:
		v.SetString(d.resolve(text))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		return store(v.SetBool, parseBool, text)
	case v.CanInt() && h == bytesHint:
		return store(v.SetInt, parseBytes, text)
	case v.CanInt():
		return store(v.SetInt, func(s string) (int64, error) { return parseInt(s, v.Type().Bits()) }, text)
	case v.CanFloat():
		return store(v.SetFloat, parseFloat, text)
	default:
		return fmt.Errorf("a setting of type %s cannot be read", v.Type())
	}
	return nil
}

func store[T any](set func(T), parse func(string) (T, error), text string) error {
	value, err := parse(text)
	if err == nil {
		set(value)
	}
	return err
}

// resolve makes a path in the file relative to the file's folder, as Prometheus does.
func (d *decoder) resolve(path string) string {
	if d.dir == "" || path == "" || path == "-" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.dir, path)
}

// parseDuration accepts Go's spellings (1.5s) and Prometheus's (1d), and returns nanoseconds.
func parseDuration(text string) (int64, error) {
	compact := strings.ReplaceAll(text, " ", "")
	if d, err := time.ParseDuration(compact); err == nil {
		return int64(d), nil
	}
	if d, err := model.ParseDuration(compact); err == nil {
		return int64(d), nil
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

func parseInt(text string, bits int) (int64, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10, bits)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s is too large", text)
	}
	if err != nil {
		// Helm writes a million as 1e+06.
		if f, err := parseFloat(text); err == nil && strings.ContainsAny(text, "eE") && f == math.Trunc(f) && math.Abs(f) < math.MaxInt32 {
			return int64(f), nil
		}
		return 0, fmt.Errorf("%q is not a whole number: write digits only", text)
	}
	return n, nil
}

func parseFloat(text string) (float64, error) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, fmt.Errorf("%q is not a number: write it like 5 or 0.5", text)
	}
	return f, nil
}

func parseBytes(text string) (int64, error) {
	if n, err := parseInt(text, strconv.IntSize); err == nil {
		return n, nil
	}
	compact := strings.ReplaceAll(text, " ", "")
	if strings.HasSuffix(compact, "i") { // Kubernetes writes 128Mi
		compact += "B"
	}
	n, err := units.ParseStrictBytes(compact)
	if err != nil {
		return 0, fmt.Errorf("%q is not a size: write it like 1048576, 512KiB or 128MiB", text)
	}
	return n, nil
}
