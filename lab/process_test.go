package lab

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestNothingOutlivesAKilledLab runs itself as the lab. The frozen child shares the lab's
// standard output, so that pipe reaches its end only when the child is dead too.
func TestNothingOutlivesAKilledLab(t *testing.T) {
	if os.Getenv("PLAY_THE_LAB") != "" {
		playTheLab(t)
	}
	output, input, err := os.Pipe()
	check(t, err)
	parent := exec.Command(os.Args[0], "-test.run=^TestNothingOutlivesAKilledLab$")
	parent.Env, parent.Stdout = append(os.Environ(), "PLAY_THE_LAB=1"), input
	check(t, parent.Start())
	check(t, input.Close())
	check(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	dir, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	if dir = strings.TrimSpace(dir); !exists(dir) {
		t.Fatalf("the lab printed %q, not its folder", dir)
	}

	check(t, parent.Process.Kill())
	_ = parent.Wait()
	if _, err := io.Copy(io.Discard, output); err != nil {
		t.Fatalf("the child is still alive: %v", err)
	}
	check(t, waitFor(t.Context(), "the folder to go", func(context.Context) error {
		if exists(dir) {
			return errors.New("it exists")
		}
		return nil
	}))
}

func playTheLab(t *testing.T) {
	dir, _, err := TempDir()
	check(t, err)
	// Ignoring SIGHUP keeps the kernel from ending the frozen orphan for us.
	cmd := exec.Command("/bin/sh", "-c", `trap "" HUP; echo ready >&2; exec sleep 120`)
	cmd.Stdout = os.Stdout
	child, err := StartProcess(cmd, filepath.Join(dir, "log"))
	check(t, err)
	check(t, child.await(t.Context(), "the trap", func(context.Context) error {
		if tail(child.logPath) != "ready" {
			return errors.New("not yet")
		}
		return nil
	}))
	check(t, child.Freeze())
	fmt.Println(dir)
	<-child.Done()
}

func TestFreezeReturnsOnlyOnceTheProcessHasStopped(t *testing.T) {
	p, err := StartProcess(exec.Command("sleep", "120"), filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer p.Kill()
	for range 20 {
		check(t, p.Freeze())
		var status syscall.WaitStatus
		stopped, err := syscall.Wait4(p.PID(), &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		check(t, err)
		if stopped != p.PID() {
			t.Fatal("the process still runs")
		}
		check(t, p.Thaw())
	}
}

func TestAwaitReportsWhyTheProcessDied(t *testing.T) {
	p, err := StartProcess(exec.Command("/bin/sh", "-c", "echo no such port; exit 3"), filepath.Join(t.TempDir(), "log"))
	check(t, err)
	err = p.await(t.Context(), "a start", func(context.Context) error { return errors.New("refused") })
	wantError(t, err, "exit status 3", "no such port")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
