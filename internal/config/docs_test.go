package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
)

func readDocs(t *testing.T) (all string) {
	t.Helper()
	for _, page := range []string{"configuration", "security", "migrating"} {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		all += string(text)
	}
	return all
}

func TestDocsNameEveryFlag(t *testing.T) {
	docs, app := readDocs(t), kingpin.New("epochwatch", "")
	RegisterFlags(app)
	for _, flag := range app.Model().Flags {
		if strings.Contains(flag.Name, ".") && !strings.Contains(docs, "`--"+flag.Name+"`") {
			t.Errorf("--%s is not documented", flag.Name)
		}
	}
}

func TestDocsNameEveryKey(t *testing.T) {
	docs := readDocs(t)
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		if kind := typ.Kind(); kind == reflect.Slice || kind == reflect.Map {
			walk(typ.Elem())
		} else if kind == reflect.Struct {
			for field := range typ.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
				if key != "" && !regexp.MustCompile("[`.]"+key+"[`.:]").MatchString(docs) {
					t.Errorf("the key %s of %s is not documented", key, typ)
				}
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[Config]())
}

// The defaults in --help are text, so hold them to the real ones.
func TestHelpShowsTheRealDefaults(t *testing.T) {
	for _, s := range settings() {
		if s.form == boolean || s.section() == "sasl" || !strings.ContainsAny(s.example, "0123456789") {
			continue
		}
		f := Flags{typed: typedFlags{s.flag: {s.example}}}
		r := newReport("")
		if got := f.flagCluster(place{r, flagsRoot}); r.err() != nil || !got.Equal(DefaultCluster()) {
			t.Errorf("--%s=%s is not the default: %v", s.flag, s.example, r.err())
		}
	}
}
