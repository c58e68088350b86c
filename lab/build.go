package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// BuildEpochwatch builds epochwatch as it is released: static, and from its own module, whose dependencies may be older than the lab's.
func BuildEpochwatch(ctx context.Context, path string) error {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/epochwatch/epochwatch").Output()
	if err != nil {
		return fmt.Errorf("find epochwatch's source (run this inside the checkout): %w", err)
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/epochwatch")
	build.Dir, build.Env = strings.TrimSpace(string(root)), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build epochwatch: %w\n%s", err, output)
	}
	return nil
}
