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

// maxFileBytes is far above any CA bundle or keytab. It stops a wrong path from filling memory.
const maxFileBytes = 16 << 20

// readText reads UTF-8, or what a byte order mark announces.
func readText(path string, limit int) (string, error) {
	data, err := readFile(path, limit)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

func readFile(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB: check the path, or shorten the file", path, limit>>20)
	}
	return data, nil
}

// distinct drops repeats, and keeps the order.
func distinct(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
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
