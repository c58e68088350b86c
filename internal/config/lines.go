package config

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// The limits of a file. The library compares every two keys of a mapping, and aliases can make a small file huge.
const (
	maxConfigBytes = 1 << 20
	mostValues     = 50_000
	mostKeys       = 1000
	deepest        = 20
	// longestPath bounds the keys that lead to a setting, which are kept for each value below them.
	longestPath = 1000
)

// A source is a setting as it is written. The key of a list's item is nil.
type source struct {
	path       string
	key, value *yaml.Node
	inBraces   bool
}

// A lineIndex notes the line of every setting in a file, before anything is decoded.
type lineIndex struct {
	values int
	// given holds each mapping's keys that have a value, merged ones included, each followed by that value.
	given map[*yaml.Node][]*yaml.Node
}

var errTooMany = fmt.Errorf("the file has over %d values or %d levels, with its aliases written out: remove any alias that refers to itself, or use expressions in place of long lists", mostValues, deepest)

// indexLines fails for a file that must not be decoded.
func (p place) indexLines(top *yaml.Node) error {
	x := lineIndex{given: map[*yaml.Node][]*yaml.Node{}}
	if err := x.walk(p, top, 0); err != nil {
		return err
	}
	// To the library a key without a value clears a default: a bare "collectors:" would switch them all off.
	for mapping, content := range x.given {
		mapping.Content = content
	}
	return nil
}

func (x *lineIndex) walk(at place, node *yaml.Node, depth int) error {
	if err := x.count(at, node, depth); err != nil {
		return err
	}
	if node = unalias(node); node.Kind == yaml.MappingNode {
		return x.walkMapping(at, node, depth)
	}
	for i, item := range node.Content {
		if at.index(i).written(source{value: unalias(item)}, item.Line); isNull(item) {
			at.index(i).failf("the item is empty: fill it in or remove it")
		}
		if err := x.walk(at.index(i), item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (x *lineIndex) count(at place, node *yaml.Node, depth int) error {
	if x.values++; x.values > mostValues || depth > deepest {
		return fmt.Errorf("%s:%d: %w", at.file, node.Line, errTooMany)
	}
	return nil
}

func (x *lineIndex) walkMapping(at place, node *yaml.Node, depth int) error {
	var given []*yaml.Node
	err := x.eachKey(at, node, depth, map[string]bool{}, func(key, value *yaml.Node) error {
		setting := at.key(key.Value)
		setting.written(source{key: key, value: value, inBraces: node.Style == yaml.FlowStyle}, key.Line)
		if !isNull(value) {
			given = append(given, key, value)
		} else if key.Value == "password" || key.Value == "bearer_token" {
			setting.fail(errCutShort)
		}
		return x.walk(setting, value, depth+1)
	})
	x.given[node] = given
	return err
}

// eachKey visits a mapping's own keys, and then those that "<<" merges in and that are not yet taken.
func (x *lineIndex) eachKey(at place, node *yaml.Node, depth int, taken map[string]bool, visit func(key, value *yaml.Node) error) (err error) {
	if len(taken)+len(node.Content)/2 > mostKeys {
		return fmt.Errorf("%s:%d: there are over %d keys here: use fewer", at.file, node.Line, mostKeys)
	}
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(node.Content) && err == nil; i += 2 {
		key, value := unalias(node.Content[i]), unalias(node.Content[i+1])
		first, repeated := lines[key.Value]
		switch lines[key.Value] = key.Line; {
		case key.Kind != yaml.ScalarNode:
			err = fmt.Errorf("%s:%d: %w", at.file, key.Line, errNotScalar)
		case len(at.path)+len(key.Value) > longestPath:
			err = fmt.Errorf("%s:%d: the key is far too long: check the colons and quotes before it", at.file, key.Line)
		case repeated:
			err = fmt.Errorf("%s:%d: %s: already set on line %d: remove one, or start a new list item with a dash", at.file, key.Line, at.key(key.Value).path, first)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = value.Content
		case key.ShortTag() == "!!merge":
			merged = []*yaml.Node{value}
		case taken[key.Value]:
			err = x.count(at, key, depth)
		default:
			taken[key.Value], err = true, visit(key, value)
		}
	}
	for _, other := range merged {
		if err = cmp.Or(err, x.count(at, other, depth+1)); err == nil && unalias(other).Kind == yaml.MappingNode {
			err = x.eachKey(at, unalias(other), depth+1, taken, visit)
		}
	}
	return err
}

var errNotScalar = errors.New("expected a single value: put quotes around one that starts with [ or {")

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return unalias(node).ShortTag() == "!!null" }

func (p place) written(s source, line int) {
	s.path, p.origins[p.path] = p.path, origin{line: line}
	p.sources[line] = append(p.sources[line], s)
	if s.value.Line != line {
		p.sources[s.value.Line] = append(p.sources[s.value.Line], s)
	}
}

// find returns the first setting on a line that fits. Its path is empty unless it is the only one.
func (r *report) find(line string, fits func(source) bool) (found source, at origin) {
	at.line, _ = strconv.Atoi(line)
	for _, s := range r.sources[at.line] {
		switch {
		case !fits(s):
		case found.value == nil:
			found = s
		case s.value != found.value: // or an alias leads to the same one
			found.path = ""
			return found, at
		}
	}
	return found, at
}
