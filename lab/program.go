package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// project is Prometheus or Alertmanager.
type project struct {
	name string
	// built is the version of the Go module.
	built string
	// oldest is the first release, major and minor, that has what epochwatch's files need.
	oldest     []int
	buildFlags []string
}

func projectOf(program string) (project, error) {
	switch program {
	case "prometheus", "promtool":
		// The module's v0.316.0 is Prometheus 3.16.0. The tag leaves out the cloud SDKs of service discovery.
		return project{"prometheus", "v0.316.0", []int{2, 42}, []string{"-tags", "remove_all_sd"}}, nil
	case "alertmanager", "amtool":
		return project{"alertmanager", "v0.31.1", []int{0, 26}, nil}, nil // the last whose module holds its web assets
	}
	return project{}, fmt.Errorf("unknown program %q: want prometheus, promtool, alertmanager or amtool", program)
}

// Program returns the path of prometheus, promtool, alertmanager or amtool. It takes the one on the PATH if that is
// recent enough, and otherwise builds it from the makers' Go module, once. progress may be nil.
func Program(ctx context.Context, progress io.Writer, name string) (string, error) {
	p, err := projectOf(name)
	if err != nil {
		return "", err
	}
	for _, installed := range []string{name, "prometheus-" + name} { // Debian's Alertmanager has the prefix
		if path, err := exec.LookPath(installed); err == nil && slices.Compare(releaseOf(ctx, path), p.oldest) >= 0 {
			return path, nil
		}
	}
	dir, err := cached(progress, p.name+"-"+p.built, "building "+p.name+" "+p.built, func(dir string) error {
		if err := require("go", installGo); err != nil {
			return err
		}
		build := exec.Command("go", slices.Concat([]string{"install"}, p.buildFlags, []string{"github.com/prometheus/" + p.name + "/cmd/...@" + p.built})...)
		build.Env = append(os.Environ(), "GOBIN="+dir)
		_, err := runToEnd(ctx, build)
		return err
	})
	return filepath.Join(dir, name), err
}

// releaseOf is 0.0 for a program that does not tell.
func releaseOf(ctx context.Context, path string) []int {
	var major, minor int
	output, _ := exec.CommandContext(ctx, path, "--version").CombinedOutput()
	_, version, _ := strings.Cut(string(output), ", version ")
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
	return []int{major, minor}
}
