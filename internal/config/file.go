package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the top node of a file, or nil for a file with nothing but comments.
func parseYAML(name, text string) (*yaml.Node, error) {
	var top *yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, explainSyntax(name, text, err)
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case top != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here: remove the --- and merge the two", name, document.Line)
		default:
			top = document.Content[0]
		}
	}
}

var (
	syntaxError   = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

func explainSyntax(name, text string, err error) error {
	lineAt := func(offset int) int { return strings.Count(text[:max(offset, 0)], "\n") + 1 }
	// The library would quote the name, which may be a password that starts with *.
	if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		return fmt.Errorf("%s:%d: a value that starts with * refers to an anchor, and there is no such anchor: put quotes around the value",
			name, lineAt(strings.Index(text, "*"+m[1])))
	}
	if tab := tabIndent.FindStringIndex(text); tab != nil {
		return fmt.Errorf("%s:%d: the line is indented with a tab: use spaces", name, lineAt(tab[0]))
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s:%d: the line is not UTF-8: save the file as UTF-8", name, lineAt(strings.IndexRune(text, utf8.RuneError)))
	}
	m := syntaxError.FindStringSubmatch(err.Error())
	if m == nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	line, _ := strconv.Atoi(m[1])
	return fmt.Errorf("%s:%d: not valid YAML (%s): check the indentation from here on, and put single quotes around values with any of : # { } [ ] * & \\",
		name, max(line, 1), m[2])
}
