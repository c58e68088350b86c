package config

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is the shape of the file.
type document struct {
	Clusters []Cluster `yaml:"clusters"`
	Alerting Alerting  `yaml:"alerting"`
}

// checkStrictly reports every unknown key and wrong value. The library is strict only with text,
// and gives a list's items no defaults, so the values are decoded again from the nodes.
func (r *report) checkStrictly(text string) {
	documents := yaml.NewDecoder(strings.NewReader(text))
	documents.KnownFields(true)
	for {
		err := documents.Decode(&document{})
		mistakes, isMistake := errors.AsType[*yaml.TypeError](err)
		switch {
		case isMistake:
			for _, text := range mistakes.Errors[:min(len(mistakes.Errors), mostProblems)] {
				r.explain(text)
			}
		case errors.Is(err, io.EOF):
			return
		case err != nil: // its text may quote a secret
			place{report: r}.failf("%s: a tag, an alias or a << cannot be used where it stands: put quotes around values that start with !, * or <<", r.file)
			return
		}
	}
}

// decode stores what node mentions in target. Mistakes are left to checkStrictly.
func decode[T any](node *yaml.Node, target *T) { _ = node.Decode(target) }

// The forms of the library's complaints, and of those that refuse makes.
var (
	unknownField = regexp.MustCompile(`^(?s:line (\d+): field (.*) not found in type (\S+))$`)
	wrongKind    = regexp.MustCompile("^(?s:line (\\d+): cannot unmarshal (\\S+)(?: `(.*?)(?:\\.\\.\\.)?`)? into (.+))$")
	refused      = regexp.MustCompile(`^(?s:line (\d+): column (\d+): (.*))$`)
)

// refuse is the error of an UnmarshalYAML. Any other kind would end the decoding, and hide the later mistakes.
func refuse(node *yaml.Node, err error) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: column %d: %v", node.Line, node.Column, err)}}
}

// explain records a complaint at its setting, in words that name the fix and quote no value.
func (r *report) explain(complaint string) {
	if m := unknownField.FindStringSubmatch(complaint); m != nil {
		s, at := r.find(m[1], func(s source) bool { return s.key != nil && s.key.Value == m[2] })
		r.unknownKey(s, at, m[2], keysOf(m[3]))
	} else if m := refused.FindStringSubmatch(complaint); m != nil {
		s, at := r.find(m[1], func(s source) bool { return strconv.Itoa(s.value.Line) == m[1] && strconv.Itoa(s.value.Column) == m[2] })
		place{r, s.path}.failAt(at, errors.New(m[3]))
	} else if m := wrongKind.FindStringSubmatch(complaint); m != nil {
		s, at := r.find(m[1], func(s source) bool { return s.value.ShortTag() == m[2] && strings.HasPrefix(s.value.Value, m[3]) })
		place{r, s.path}.failAt(at, errors.New(expectation(m[2], m[4])))
	} else {
		place{report: r}.failf("%s: %s", r.file, complaint)
	}
}

// expectation says what to write for a Go type, in place of a value with the given tag.
func expectation(tag, goType string) string {
	switch keys := keysOf(goType); {
	case len(keys) > 0:
		return "expected keys, indented below it, from among " + strings.Join(keys, ", ")
	case goType == "[]config.Cluster":
		return expectedClusters
	case strings.HasPrefix(goType, "map["):
		return `expected "name: value" lines, indented below it`
	case tag == "!!map" || tag == "!!seq":
		return errNotScalar.Error()
	}
	return "expected true or false, without quotes" // every other single value has a type of its own
}

const expectedClusters = `expected a list, each item starting like "- name: prod"`

func (r *report) unknownKey(s source, line origin, key string, known []string) {
	parent := place{r, strings.TrimSuffix(strings.TrimSuffix(s.path, key), ".")}
	// In {password:hunter2} and {password: ab,cd}, YAML takes the secret or its end for a key.
	name := key
	if cut := strings.IndexAny(key, ":= "); cut >= 0 {
		name = key[:cut]
	}
	at, advice := parent.key(name), "unknown key: "+suggest(name, known)
	switch {
	case name != key && slices.Contains(known, name):
		advice = "unknown key: put a colon and a space after " + name
	case s.inBraces && s.value.ShortTag() == "!!null":
		at, advice = parent, "an item has no value: put quotes around a value that holds a comma"
	case s.path == key && slices.Contains(keysOf(reflect.TypeFor[Cluster]().String()), name):
		advice = `this key belongs to a cluster: put it in an item under "clusters:"`
	}
	at.failAt(line, errors.New(advice))
}

// keysOf lists the keys of the section whose Go type has the given name.
func keysOf(goType string) (keys []string) {
	var search func(t reflect.Type, wanted bool)
	search = func(t reflect.Type, wanted bool) {
		if kind := t.Kind(); kind == reflect.Slice || kind == reflect.Map {
			search(t.Elem(), false)
		} else if kind == reflect.Struct {
			wanted = wanted || t.String() == goType
			for field := range t.Fields() {
				switch key := field.Tag.Get("yaml"); key {
				case "", "-":
				case ",inline":
					search(field.Type, wanted)
				default:
					if search(field.Type, false); wanted {
						keys = append(keys, key)
					}
				}
			}
		}
	}
	search(reflect.TypeFor[document](), false)
	slices.Sort(keys)
	return slices.Compact(keys)
}
