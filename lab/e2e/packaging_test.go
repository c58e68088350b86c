//go:build full

package e2e

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// stampRevision is Go's default, which some machines switch off.
const stampRevision = "GOFLAGS=-buildvcs=auto"

// packagingTool runs a program to its end and returns its standard output.
func packagingTool(t testing.TB, env []string, name string, args ...string) (string, error) {
	t.Helper()
	needsLab(t)
	if _, err := exec.LookPath(name); err != nil {
		t.Fatalf("the packaging tests need %s: see \"Checking the packages\" in docs/install.md", name)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out), nil
}

func mustPackagingTool(t testing.TB, name string, args ...string) string {
	t.Helper()
	return try(packagingTool(t, nil, name, args...))(t)
}

// freshClone has what is committed and no tags, so nothing that Git ignores can make a build pass.
func freshClone(t testing.TB) (dir, commit string) {
	t.Helper()
	dir = t.TempDir()
	mustPackagingTool(t, "git", "clone", "--quiet", "--no-tags", "../..", dir)
	return dir, strings.TrimSpace(mustPackagingTool(t, "git", "-C", dir, "rev-parse", "--short", "HEAD"))
}

// useInstalledBinary makes the harness run another epochwatch, from an empty folder.
func useInstalledBinary(t *testing.T, path string) {
	t.Helper()
	built := suite.binary
	suite.binary = func() (string, error) { return path, nil }
	t.Cleanup(func() { suite.binary = built })
	t.Chdir(t.TempDir())
}

// expectMainJob checks that the binary counts real fetch-session errors, and carries its pages, rules and dashboards.
func expectMainJob(t *testing.T, version, commit string) {
	t.Helper()
	r := runCommand(t, "", "--version")
	if said := r.stdout + r.stderr; r.code != 0 || !strings.Contains(said, "version "+version+" ") || !strings.Contains(said, "revision: "+commit) {
		t.Errorf("--version gives %+v, want %s at %s", r, version, commit)
	}
	c := singleNode(t)
	d := watch(t, c, jmxFlags(c)...)
	const errorCount = "kafka_fetch_session_errors_total"
	notFound := []string{"broker", "1", "error", "FETCH_SESSION_ID_NOT_FOUND"}
	before := d.waitAtLeast(0, errorCount, notFound...).value(errorCount, notFound...)
	must(t, c.Node(1).SessionNotFound(t.Context(), 7))
	m := d.waitValue(before+7, errorCount, notFound...)
	m.expect(1, "epochwatch_build_info", "version", version)
	for _, path := range []string{"/", "/runbooks/KafkaFetchSessionErrorSpike"} {
		if status, _ := d.get(path); status != http.StatusOK {
			t.Errorf("%s gives status %d", path, status)
		}
	}
	for what, file := range map[string]string{"rules": "rules.yml", "dashboards": "epochwatch-overview.json"} {
		r := runCommand(t, "", "generate", what, "--out=.")
		if _, err := os.Stat(file); err != nil {
			t.Errorf("generate %s: %v: %+v", what, err, r)
		}
	}
}

func TestPackagingGoInstall(t *testing.T) {
	clone, commit := freshClone(t)
	bin := t.TempDir()
	try(packagingTool(t, []string{"GOBIN=" + bin, stampRevision}, "go", "-C", clone, "install", "./cmd/epochwatch"))(t)
	must(t, os.RemoveAll(clone))
	useInstalledBinary(t, filepath.Join(bin, "epochwatch"))
	expectMainJob(t, "0.1.0", commit)
}

func TestPackagingDist(t *testing.T) {
	clone, commit := freshClone(t)
	dist, root := t.TempDir(), t.TempDir()
	env := []string{"PLATFORMS=linux/" + runtime.GOARCH, "DIST_DIR=" + dist, "VERSION=", "DEB=", stampRevision}
	try(packagingTool(t, env, filepath.Join(clone, "scripts/dist.sh")))(t)
	must(t, os.RemoveAll(clone))
	version := "0.1.0+g" + commit
	folder := "epochwatch-" + version + ".linux-" + runtime.GOARCH
	archive, deb := filepath.Join(dist, folder+".tar.gz"), filepath.Join(dist, "epochwatch_"+version+"_"+runtime.GOARCH+".deb")

	sums := string(try(os.ReadFile(filepath.Join(dist, "SHA256SUMS")))(t))
	for _, path := range []string{archive, deb} {
		if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(try(os.ReadFile(path))(t)), filepath.Base(path)); !strings.Contains(sums, want) {
			t.Errorf("SHA256SUMS lacks %s", want)
		}
	}
	if got := mustPackagingTool(t, "dpkg-deb", "--field", deb, "Version"); got != version+"\n" {
		t.Errorf("the .deb has version %q, want %s", got, version)
	}
	mustPackagingTool(t, "dpkg-deb", "--extract", deb, root)
	mustPackagingTool(t, "tar", "-C", dist, "-xzf", archive)
	binary := filepath.Join(root, "usr/bin/epochwatch")
	content := try(os.ReadFile(binary))(t)
	if !bytes.Equal(content, try(os.ReadFile(filepath.Join(dist, folder, "epochwatch")))(t)) {
		t.Error("the archive and the .deb hold different binaries")
	}
	expectStatic(t, bytes.NewReader(content))
	mustPackagingTool(t, "helm", "lint", "--strict", filepath.Join(dist, folder, "deploy/helm/epochwatch"))

	useInstalledBinary(t, binary)
	expectUnitWorks(t, root)
	expectMainJob(t, version, commit)
}

func expectStatic(t *testing.T, binary io.ReaderAt) {
	t.Helper()
	if slices.ContainsFunc(try(elf.NewFile(binary))(t).Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is dynamically linked")
	}
}

// expectUnitWorks checks the unit of a package unpacked in root, without handing it to systemd.
func expectUnitWorks(t *testing.T, root string) {
	t.Helper()
	shipped := filepath.Join(root, "usr/lib/systemd/system/epochwatch.service")
	// The score is in tenths, from 0 to 100; an ordinary service has 96.
	mustPackagingTool(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", shipped)

	unit := strings.NewReplacer("/usr/bin/", root+"/usr/bin/", "/etc/", root+"/etc/").Replace(string(try(os.ReadFile(shipped))(t)))
	// An unknown setting is only a warning, which --recursive-errors=no turns into a failure for this unit.
	mustPackagingTool(t, "systemd-analyze", "verify", "--recursive-errors=no", tempFile(t, "epochwatch.service", unit))

	expectPhrases(t, unit, "StateDirectory=epochwatch")
	start := regexp.MustCompile(`(?m)^ExecStart=\S+ (.*) \$ARGS$`).FindStringSubmatch(unit)
	if start == nil {
		t.Fatalf("no ExecStart in:\n%s", unit)
	}
	if r := runCommand(t, "", append(strings.Fields(start[1]), "--config.check")...); r.code != 0 {
		t.Errorf("the packaged settings are refused: %+v", r)
	}
}

func TestPackagingVersion(t *testing.T) {
	clone, commit := freshClone(t)
	script := filepath.Join(clone, "scripts/dist.sh")
	git := func(args ...string) {
		mustPackagingTool(t, "git", append([]string{"-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	expect := func(want string) {
		t.Helper()
		if got := try(packagingTool(t, []string{"VERSION="}, script, "version"))(t); !regexp.MustCompile("^" + want + "\n$").MatchString(got) {
			t.Errorf("got version %q, want %s", got, want)
		}
	}
	expect(`0\.1\.0\+g` + commit)
	git("tag", "v1.2.3")
	expect(`1\.2\.3`)
	git("commit", "--allow-empty", "--message=Next")
	expect(`1\.2\.3-1-g[0-9a-f]+`)
	must(t, os.WriteFile(filepath.Join(clone, "LICENSE"), nil, 0o600))
	expect(`1\.2\.3-1-g[0-9a-f]+-dirty`)

	for setting, want := range map[string]string{"PLATFORMS=windows/amd64": "use linux/amd64", "VERSION=latest": "must look like", "DEB=0": "yes or no"} {
		if _, err := packagingTool(t, []string{setting}, script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: got %v, want an error with %q", setting, err, want)
		}
	}
}
