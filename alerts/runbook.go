package alerts

import "embed"

//go:embed runbooks/*.md
var runbooks embed.FS

// Runbook returns the Markdown page of the named alert.
func Runbook(name string) (markdown []byte, ok bool) {
	markdown, err := runbooks.ReadFile("runbooks/" + name + ".md")
	return markdown, err == nil
}
