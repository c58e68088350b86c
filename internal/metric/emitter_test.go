package metric

import (
	"testing"
	"unicode/utf8"
)

func TestLabelValueLeavesValidTextAlone(t *testing.T) {
	for _, s := range []string{"", "orders", "a\"b\\c\nd", "größe", "\uFFFD", "\uFFFDzz"} {
		if got := LabelValue(s); got != s {
			t.Errorf("LabelValue(%q) = %q", s, got)
		}
	}
}

func TestLabelValueNeverMergesTwoIDs(t *testing.T) {
	pieces := []string{"\xff", "\xfe", "\xef", "\xbf", "\xbd", "\uFFFD", "f", "e", "b", "z"}
	seen := map[string]string{}
	var visit func(s string, depth int)
	visit = func(s string, depth int) {
		value := LabelValue(s)
		if other, taken := seen[value]; taken && other != s || !utf8.ValidString(value) {
			t.Fatalf("%q gives %q, which is invalid or also stands for %q", s, value, other)
		}
		seen[value] = s
		for i := 0; depth > 0 && i < len(pieces); i++ {
			visit(s+pieces[i], depth-1)
		}
	}
	visit("", 5)
}

func FuzzLabelValue(f *testing.F) {
	f.Add("\xff", "\uFFFDff")
	f.Add("\xff", "\xfe")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(LabelValue(a)) || a != b && LabelValue(a) == LabelValue(b) {
			t.Errorf("%q gives %q and %q gives %q", a, LabelValue(a), b, LabelValue(b))
		}
	})
}
