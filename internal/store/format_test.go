package store

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

var everyField = saved.Identity{Name: "every-field", ID: "id"}

// spell returns a line for each value within v.
func spell(v reflect.Value, path string) (lines []string) {
	if at, isTime := v.Interface().(time.Time); isTime {
		return []string{path + " = " + at.UTC().Format(time.RFC3339)}
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return spell(v.Elem(), path)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			lines = append(lines, spell(value, strings.TrimPrefix(path+"."+field.Name, "."))...)
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		if id, isID := v.Interface().(snapshot.TopicID); isID {
			return []string{path + " = " + id.String()}
		}
		for key, value := range v.Seq2() {
			lines = append(lines, spell(value, fmt.Sprintf("%s[%v]", path, key))...)
		}
	default:
		lines = []string{fmt.Sprintf("%s = %#v", path, v)}
	}
	return lines
}

// The file was written in version 1 and is never written again. One of its clusters has a value in every field of that version,
// and version-1.txt lists them. The other is a daemon's, which lab/stories goes on from.
func TestVersion1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/version-1")))
	want, err := os.ReadFile("testdata/version-1.txt")
	must(t, err)
	for range 2 { // as it was, and as the first opening has left it
		s := open(t, settings(dir))
		got := spell(reflect.ValueOf(load(t, s, everyField)), "")
		for line := range strings.Lines(string(want)) {
			if !slices.Contains(got, strings.TrimSpace(line)) {
				t.Errorf("lost: %s", line)
			}
		}
		s.Close()
	}
}

func TestTheNumbersOfStoredEnumsStay(t *testing.T) {
	got := fmt.Sprint(snapshot.Moving, snapshot.Waiting, snapshot.HeldByTransaction, snapshot.Frozen, snapshot.Abandoned,
		snapshot.Unseen, snapshot.Unsettled, snapshot.Steady, snapshot.Slow, snapshot.Batch)
	if got != "0 1 2 3 4 0 1 2 3 4" {
		t.Errorf("they are %s: add a new value at the end", got)
	}
}
