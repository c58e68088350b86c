package config

import (
	"encoding"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A decoder fills settings from YAML nodes, by their yaml tags. Flags pass through it too, so both
// accept the same values. Unlike the library's decoder it goes on after a mistake, suggests keys,
// records each setting's line, and never quotes a value that may be a secret.
type decoder struct {
	dir    string // relative paths start here
	flag   string // set while decoding a flag
	budget int    // nodes left to visit; aliases can make a small file huge
}

func newDecoder(dir string) *decoder { return &decoder{dir: dir, budget: 1_000_000} }

// A hint is the value of a field's config tag.
type hint string

const (
	pathHint  hint = "path"
	bytesHint hint = "bytes"
)

// decode stores node in v, leaving what the node does not mention as it was.
func (d *decoder) decode(at place, node *yaml.Node, v reflect.Value, h hint) {
	if !d.spend(at) {
		return
	}
	node = unalias(node)
	if node.ShortTag() == "!!null" {
		return
	}
	if v.Kind() == reflect.Pointer {
		fresh := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		before := len(at.problems)
		if d.decode(at, node, fresh.Elem(), h); len(at.problems) == before {
			v.Set(fresh)
		}
		return
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := v.Kind(); {
	case !isText && kind == reflect.Struct:
		d.decodeStruct(at, node, v)
	case !isText && kind == reflect.Map:
		d.decodeMap(at, node, v)
	case !isText && kind == reflect.Slice:
		d.decodeList(at, node, v, h)
	case node.Kind != yaml.ScalarNode:
		at.fail(errNotScalar)
	default:
		at.fail(d.setScalar(v, node.Value, h))
	}
}

var errNotScalar = errors.New("expected a single value: put quotes around one that starts with [ or {")

func (d *decoder) spend(at place) bool {
	if d.budget--; d.budget == 0 {
		at.failf("the file's aliases expand without end: remove the alias that refers to itself")
	}
	return d.budget > 0
}

func (d *decoder) record(at place, node *yaml.Node) {
	at.origins[at.path] = origin{line: node.Line, flag: d.flag}
}

func unalias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		return node.Alias
	}
	return node
}

func (d *decoder) decodeList(at place, node *yaml.Node, v reflect.Value, h hint) {
	items := node.Content
	if node.Kind != yaml.SequenceNode { // one item needs no brackets
		items = []*yaml.Node{node}
	}
	list := reflect.MakeSlice(v.Type(), len(items), len(items))
	for i, item := range items {
		d.record(at.index(i), item)
		if unalias(item).ShortTag() == "!!null" {
			at.index(i).failf("the item is empty: fill it in or remove it")
		}
		d.decode(at.index(i), item, list.Index(i), h)
	}
	v.Set(list)
}

func (d *decoder) decodeMap(at place, node *yaml.Node, v reflect.Value) {
	for _, e := range d.entries(at, node, 0) {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		at := at.key(e.key.Value)
		d.record(at, e.key)
		at.fail(d.setScalar(key, e.key.Value, ""))
		if old := v.MapIndex(key); old.IsValid() {
			value.Set(old)
		}
		d.decode(at, e.value, value, "")
		v.SetMapIndex(key, value)
	}
}

// A field is what one key sets.
type field struct {
	value reflect.Value
	hint  hint
	// For a Secret: the key without its _file or _env, and the constructor that this spelling means.
	secretKey string
	secret    func(string) Secret
}

func (d *decoder) fields(v reflect.Value) map[string]field {
	fields := map[string]field{}
	for info, value := range v.Fields() {
		name, options, _ := strings.Cut(info.Tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			maps.Copy(fields, d.fields(value))
		case name == "" || name == "-":
		case info.Type == reflect.TypeFor[Secret]():
			fields[name] = field{value: value, secretKey: name, secret: SecretValue}
			fields[name+"_env"] = field{value: value, secretKey: name, secret: SecretEnv}
			fields[name+"_file"] = field{value: value, secretKey: name, secret: func(path string) Secret { return SecretFile(d.resolve(path)) }}
		default:
			fields[name] = field{value: value, hint: hint(info.Tag.Get("config"))}
		}
	}
	return fields
}

func (d *decoder) decodeStruct(at place, node *yaml.Node, v reflect.Value) {
	fields := d.fields(v)
	keys := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		at.failf("expected keys, indented below it, from among %s", strings.Join(keys, ", "))
		return
	}
	for _, e := range d.entries(at, node, 0) {
		f, known := fields[e.key.Value]
		switch {
		case !known && node.Style == yaml.FlowStyle && e.value.Kind == yaml.ScalarNode && e.value.Value == "" && !strings.Contains(e.key.Value, ":"):
			// In {password: ab,cd}, YAML takes the end of the secret for a key.
			d.record(at, e.key)
			at.failf("an item has no value: put quotes around a value that holds a comma")
		case !known:
			d.unknownKey(at, e.key, keys)
		case f.secret != nil:
			d.decodeSecret(at.key(f.secretKey), e, f)
		default:
			d.record(at.key(e.key.Value), e.key)
			d.decode(at.key(e.key.Value), e.value, f.value, f.hint)
		}
	}
}

func (d *decoder) unknownKey(parent place, key *yaml.Node, known []string) {
	// In {password:hunter2}, YAML takes the secret for part of the key.
	name, advice := key.Value, ""
	if cut := strings.IndexAny(name, ":= "); cut >= 0 && slices.Contains(known, name[:cut]) {
		name, advice = name[:cut], "put a colon and a space after "+name[:cut]
	} else if cut > 0 {
		name = name[:cut]
	}
	if advice == "" {
		advice = suggest(name, known)
	}
	at := parent.key(name)
	d.record(at, key)
	at.failf("unknown key: %s", advice)
}

func (d *decoder) decodeSecret(at place, e entry, f field) {
	d.record(at, e.key)
	value := unalias(e.value)
	switch {
	case value.Kind != yaml.ScalarNode:
		at.failf("expected the secret in quotes; for a file or a variable, use %[1]s_file or %[1]s_env", f.secretKey)
	case value.Value == "" || value.Anchor != "" && value.ShortTag() == "!!null" || !strings.HasPrefix(value.ShortTag(), "!!"):
		at.failf("the value is empty or cut short: put quotes around a secret that starts with #, ! or &")
	case strings.HasPrefix(value.Value, "${") && strings.HasSuffix(value.Value, "}") && d.flag == "":
		at.failf("variables are not expanded: write %s_env: NAME", f.secretKey)
	case !f.value.IsZero():
		at.failf("give only one of %[1]s, %[1]s_file and %[1]s_env", f.secretKey)
	default:
		f.value.Set(reflect.ValueOf(f.secret(value.Value)))
	}
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's keys, followed by those that "<<" merges in and it does not override.
func (d *decoder) entries(at place, node *yaml.Node, depth int) []entry {
	const deepest = 20
	if node = unalias(node); node.Kind != yaml.MappingNode {
		at.failf(`expected "name: value" lines, indented below it`)
		return nil
	}
	if depth > deepest {
		d.budget = min(d.budget, 1)
	}
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if !d.spend(at) {
			return nil
		}
		e := entry{unalias(pair[0]), pair[1]}
		if first, repeated := lines[e.key.Value]; repeated {
			d.record(at.key(e.key.Value), e.key)
			at.key(e.key.Value).failf("already set on line %d: remove one, or start a new list item with a dash", first)
			continue
		}
		lines[e.key.Value] = e.key.Line
		switch source := unalias(e.value); {
		case e.key.ShortTag() != "!!merge":
			own = append(own, e)
		case source.Kind == yaml.SequenceNode:
			for _, item := range source.Content {
				merged = append(merged, d.entries(at, item, depth+1)...)
			}
		default:
			merged = d.entries(at, source, depth+1)
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.key.Value]; !overridden {
			lines[e.key.Value] = e.key.Line
			own = append(own, e)
		}
	}
	return own
}
