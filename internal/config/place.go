package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A report gathers every mistake of one load, and remembers where each setting was written.
type report struct {
	file      string
	origins   map[string]origin
	sources   map[int][]source // by line
	problems  []problem
	skipFiles bool // do not open the secrets and certificates that settings name
}

// An origin is a line of the file or a flag.
type origin struct {
	line int
	flag string
}

type problem struct {
	line int
	path string
	text string
}

func newReport(file string) *report {
	return &report{file: file, origins: map[string]origin{}, sources: map[int][]source{}}
}

// err returns the mistakes, one a line: those of flags first, then the file's from the top.
func (r *report) err() error {
	const most = 50
	slices.SortFunc(r.problems, func(a, b problem) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) })
	// A bad flag is met once for each cluster.
	r.problems = slices.CompactFunc(r.problems, func(a, b problem) bool { return a.text == b.text })
	var errs []error
	for _, p := range r.problems[:min(len(r.problems), most)] {
		errs = append(errs, errors.New(p.text))
	}
	if more := len(r.problems) - most; more > 0 {
		errs = append(errs, fmt.Errorf("and at least %d more", more))
	}
	return errors.Join(errs...)
}

// A place is one setting, such as clusters[0].tls.ca_file, for which mistakes are reported.
// The cluster of the command line has the root path "flags".
type place struct {
	*report
	path string
}

const flagsRoot = "flags"

func (p place) key(name string) place {
	if p.path != "" {
		name = p.path + "." + name
	}
	return place{p.report, name}
}

func (p place) index(i int) place { return place{p.report, fmt.Sprintf("%s[%d]", p.path, i)} }

func (p place) given() bool {
	_, ok := p.origins[p.path]
	return ok
}

// origin returns where the setting was written or, for one that was not, its nearest parent.
func (p place) origin() origin {
	for path := p.path; ; {
		// A secret has three keys, and a list of one may have no brackets.
		single := strings.Replace(path, "[0].", ".", 1)
		for _, spelling := range []string{path, path + "_file", path + "_env", single, single + "_file", single + "_env"} {
			if o, ok := p.origins[spelling]; ok {
				return o
			}
		}
		cut := strings.LastIndexAny(path, ".[")
		if cut < 0 {
			return origin{}
		}
		path = path[:cut]
	}
}

// name returns the flag or the key by which the operator would set this.
func (p place) name() string {
	if key, ok := strings.CutPrefix(p.path, flagsRoot+"."); ok {
		for _, s := range settings() {
			if s.key == key {
				return "--" + s.flag
			}
		}
	}
	if _, key, ok := strings.Cut(p.path, "."); ok {
		return key
	}
	return p.path
}

func (p place) failf(format string, args ...any) { p.fail(fmt.Errorf(format, args...)) }

// mostProblems bounds what a file that repeats one mistake can cost.
const mostProblems = 200

// fail records err, unless it is nil.
func (p place) fail(err error) {
	if err != nil {
		p.failAt(p.origin(), err)
	}
}

func (p place) failAt(o origin, err error) {
	if len(p.problems) >= mostProblems {
		return
	}
	var prefix string
	switch {
	case o.flag != "":
		prefix = "--" + o.flag + ": "
	case o.line > 0 && p.path == "":
		prefix = fmt.Sprintf("%s:%d: ", p.file, o.line)
	case o.line > 0:
		prefix = fmt.Sprintf("%s:%d: %s: ", p.file, o.line, p.path)
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		p.problems = append(p.problems, problem{o.line, p.path, prefix + line})
	}
}

// missing reports a setting that is needed, unless a mistake in it already explains its absence.
func (p place) missing(why string) {
	if !slices.ContainsFunc(p.problems, func(known problem) bool { return strings.HasPrefix(known.path, p.path) }) {
		p.failf("%s: set %s", why, p.name())
	}
}

func (p place) checkSecret(s Secret) {
	if s.sources() > 1 {
		key := p.path[strings.LastIndex(p.path, ".")+1:]
		p.failf("give only one of %[1]s, %[1]s_file and %[1]s_env", key)
	} else if !p.skipFiles {
		_, err := s.Read()
		p.fail(err)
	}
}

func (p place) checkTLS(t TLS) {
	if !p.skipFiles {
		_, err := t.Load()
		p.fail(err)
	}
}

func (p place) checkFile(path string) {
	if !p.skipFiles {
		_, err := readFile(path, maxFileBytes)
		p.fail(err)
	}
}
