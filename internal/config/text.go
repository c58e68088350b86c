package config

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is far above any config file or CA bundle. It stops a wrong path from filling memory.
const maxFileBytes = 16 << 20

// readText reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte order mark.
func readText(path string) (string, error) {
	data, err := readFile(path)
	if err != nil {
		return "", err
	}
	return decodeText(data), nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB: check the path", path, maxFileBytes>>20)
	}
	return data, nil
}

func decodeText(data []byte) string {
	var unmarked transform.Transformer = transform.Nop
	switch { // our files begin with ASCII, so a zero byte gives away UTF-16 that has no mark
	case len(data) < 2:
	case data[0] != 0 && data[1] == 0:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case data[0] == 0 && data[1] != 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unmarked), data)
	if err != nil {
		return string(data)
	}
	return string(text)
}

// isIdentifier reports whether s is a classic label or environment variable name.
func isIdentifier(s string) bool {
	for i, r := range s {
		if r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return s != ""
}

// suggest names the known word that a mistyped one most likely means, or else lists them all.
func suggest(word string, known []string) string {
	if best := closest(word, known); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
}

// closest returns the known word within a few edits of word, or the only one that overlaps it, or "".
func closest(word string, known []string) (best string) {
	const longestWord = 64 // bounds the quadratic distance
	fold := strings.NewReplacer("_", "", "-", "", ".", "").Replace
	word = fold(strings.ToLower(word[:min(len(word), longestWord)]))

	var overlapping []string
	bestDistance := max(1, len(word)/3) + 1
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		folded := fold(strings.ToLower(candidate))
		if d := levenshtein.ComputeDistance(word, folded); d < bestDistance {
			best, bestDistance = candidate, d
		}
		if len(word) > 2 && (strings.Contains(word, folded) || strings.Contains(folded, word)) {
			overlapping = append(overlapping, candidate)
		}
	}
	if best == "" && len(overlapping) == 1 {
		return overlapping[0]
	}
	return best
}
