package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// daemon is a running epochwatch. It is killed when its test ends, and its log shown if that failed.
type daemon struct {
	*lab.Process
	t         testing.TB
	addr, url string
	logPath   string
}

// watch starts epochwatch on a cluster and waits for its first poll.
func watch(t testing.TB, c *lab.Cluster, args ...string) *daemon {
	t.Helper()
	d := startDaemon(t, append([]string{"--kafka.server=" + strings.Join(c.Addrs(), ",")}, besideAFullDisk(t, args)...)...)
	d.waitReady()
	return d
}

// startDaemon starts epochwatch and waits until it listens. Unless args say otherwise it takes a
// free loopback port and a new store, and polls every second.
func startDaemon(t testing.TB, args ...string) *daemon {
	t.Helper()
	return startDaemonWith(t, func(*exec.Cmd) {}, args...)
}

// startDaemonWith lets prepare change the command, for its environment or standard input.
func startDaemonWith(t testing.TB, prepare func(*exec.Cmd), args ...string) *daemon {
	t.Helper()
	args, addr := withDefaultFlag(args, "--web.listen-address=", freeAddr(t))
	args, _ = withDefaultFlag(args, "--poll.interval=", "1s")
	args, _ = withDefaultFlag(args, "--poll.timeout=", "5s")
	cmd := exec.Command(binaryPath(t), args...)
	prepare(cmd)
	cmd.Env = append(cmd.Environ(), "XDG_STATE_HOME="+t.TempDir())
	d := &daemon{t: t, addr: addr, url: "http://" + addr, logPath: filepath.Join(t.TempDir(), "epochwatch.log")}
	d.Process = try(lab.StartProcess(cmd, d.logPath))(t)
	t.Cleanup(func() {
		d.Kill()
		if t.Failed() {
			t.Logf("epochwatch %s\n%s", strings.Join(args, " "), lastLines(d.log(), 40))
		}
	})
	eventually(t, "epochwatch to listen", func() error {
		_, _, err := d.tryGet("/-/healthy")
		return err
	})
	return d
}

// withDefaultFlag adds the flag unless args hold it, and returns the value in force.
func withDefaultFlag(args []string, prefix, fallback string) (all []string, value string) {
	for _, arg := range args {
		if given, found := strings.CutPrefix(arg, prefix); found {
			return args, given
		}
	}
	return append(slices.Clone(args), prefix+fallback), fallback
}

func binaryPath(t testing.TB) string {
	t.Helper()
	return try(suite.binary())(t)
}

func (d *daemon) tryGet(path string) (status int, body string, err error) {
	d.t.Helper()
	if !d.Running() {
		d.t.Fatalf("epochwatch has ended with status %d", d.ExitCode())
	}
	client := http.Client{Timeout: 30 * time.Second}
	response, err := client.Get(d.url + path)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// get fetches a route such as "/api/v1/findings".
func (d *daemon) get(path string) (status int, body string) {
	d.t.Helper()
	status, body, err := d.tryGet(path)
	must(d.t, err)
	return status, body
}

func (d *daemon) waitReady() {
	d.t.Helper()
	eventually(d.t, "the first poll", func() error {
		if status, _ := d.get("/-/ready"); status != http.StatusOK {
			return fmt.Errorf("/-/ready gives status %d", status)
		}
		return nil
	})
}

// log returns everything that epochwatch has printed.
func (d *daemon) log() string {
	d.t.Helper()
	return string(try(os.ReadFile(d.logPath))(d.t))
}

// logLines returns the lines that contain every one of parts.
func (d *daemon) logLines(parts ...string) []string {
	d.t.Helper()
	return slices.DeleteFunc(slices.Collect(strings.Lines(d.log())), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// waitLog waits for a line that contains every one of parts.
func (d *daemon) waitLog(parts ...string) {
	d.t.Helper()
	eventually(d.t, fmt.Sprintf("a log line with %q", parts), func() error {
		if len(d.logLines(parts...)) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
}

// commandResult is the outcome of a command that runs to its end.
type commandResult struct {
	stdout, stderr string
	code           int
}

// runCommand runs epochwatch with exactly these arguments, such as "diagnose" and its flags.
func runCommand(t testing.TB, stdin string, args ...string) commandResult {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(binaryPath(t), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	process := try(lab.StartProcess(cmd, os.DevNull))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*waitLimit)
	defer cancel()
	defer context.AfterFunc(ctx, process.Kill)()
	code := process.ExitCode()
	if ctx.Err() != nil {
		t.Fatalf("epochwatch %s did not end:\n%s%s", strings.Join(args, " "), &stdout, &stderr)
	}
	return commandResult{stdout.String(), stderr.String(), code}
}
