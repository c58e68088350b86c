package words

import (
	"os/exec"
	"testing"
)

func TestShellReadsQuotedWordsBack(t *testing.T) {
	for _, id := range hostileIDs() {
		out, err := exec.CommandContext(t.Context(), "bash", "-c", "printf '[%s]' "+ShellQuote(id)).Output()
		if err != nil || string(out) != "["+id+"]" {
			t.Errorf("bash read %s as %q (%v), want %q", ShellQuote(id), out, err, id)
		}
	}
}

func FuzzInert(f *testing.F) {
	for _, id := range hostileIDs() {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		for _, shown := range []string{Inert(id), Name(id), ShellQuote(id)} {
			if !Printable(shown) {
				t.Errorf("%q is shown as %q", id, shown)
			}
		}
	})
}

func hostileIDs() []string {
	return []string{
		"<script>alert(1)</script>", `it's "quoted"`, "a/b c", "two\nlines", "\x1b[2J\x1b]0;title\a", "\xff\xfe", "\u009b31m", "\u202eevil",
		"$(echo run) `echo run`; echo run", "tab\t'$HOME'!\\n", "", "~", "*", "größe", "\x017",
	}
}
