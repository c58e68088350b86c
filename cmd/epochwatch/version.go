package main

import (
	"runtime/debug"
	"strings"

	"github.com/prometheus/common/version"
)

// sourceVersion is the version of a build that was given none.
const sourceVersion = "0.1.0"

// fillVersion covers go build and go install, which set no linker flags.
func fillVersion() {
	if version.Version != "" {
		return
	}
	version.Version = sourceVersion
	// Go derives v0.0.0-DATE-COMMIT for a checkout without a tag. The commit is shown as the revision anyway.
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") && !strings.HasPrefix(info.Main.Version, "v0.0.0-") {
		version.Version = strings.TrimPrefix(info.Main.Version, "v")
	}
}
