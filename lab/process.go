package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// stopGrace is how long a process may take to obey SIGTERM.
const stopGrace = 60 * time.Second

// Process is a child that cannot outlive this program, however it ends.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	done    chan struct{}
}

// StartProcess starts cmd. Output that cmd does not already redirect is appended to logPath.
func StartProcess(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	// In a group of its own the child misses Ctrl-C, so the lab decides the order of stopping.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	dismiss, err := afterOurDeath(`kill -s KILL -- "-$1"`, strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	p := &Process{cmd: cmd, logPath: logPath, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The status stays in cmd.ProcessState.
		dismiss()
		close(p.done)
	}()
	return p, nil
}

// afterOurDeath leaves a shell waiting on a pipe that only this program holds. The kernel closes
// the pipe when we die, even by SIGKILL, and the shell then runs script with arg as $1.
func afterOurDeath(script, arg string) (dismiss func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", "read -r _; "+script, "lab-watchdog", arg)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := watchdog.Start(); err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	return func() {
		_ = watchdog.Process.Kill()
		_ = watchdog.Wait()
	}, nil
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process exists, frozen or not.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// ExitCode waits for the end of the process. It is -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends sig to the process.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Freeze suspends the process. Its sockets stay open and answer nothing.
// It waits for the last thread to stop: a JVM can serve requests for milliseconds after the signal.
func (p *Process) Freeze() error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	return p.await(context.Background(), "the process to freeze", func(context.Context) error { return p.threadsStopped() })
}

// threadsStopped finds no thread to wait for on a system without /proc.
func (p *Process) threadsStopped() error {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.PID()))
	for _, thread := range threads {
		// A thread that cannot be read has ended.
		if status, err := os.ReadFile(thread); err == nil && !strings.Contains(string(status), "State:\tT") {
			return fmt.Errorf("%s does not say stopped", thread)
		}
	}
	return err
}

// Thaw resumes a frozen process.
func (p *Process) Thaw() error { return p.Signal(syscall.SIGCONT) }

// Kill ends the process and its children at once, and waits for that.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL)
	}
	<-p.done
}

// Stop asks the process to end and waits. One that does not obey is killed, which is an error.
func (p *Process) Stop(ctx context.Context) error {
	_ = p.Signal(syscall.SIGTERM) // It may have ended already.
	_ = p.Thaw()
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	select {
	case <-p.done:
		return nil
	case <-ctx.Done():
		p.Kill()
		return fmt.Errorf("process %d was killed, as it had not stopped: %w", p.PID(), ctx.Err())
	}
}

// await is waitFor that gives up as soon as the process dies.
func (p *Process) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.done:
			cancel(fmt.Errorf("the process ended (%s):\n%s", p.cmd.ProcessState, tail(p.logPath)))
		case <-ctx.Done():
		}
	}()
	return waitFor(ctx, what, check)
}

// runToEnd runs cmd under the watchdog and returns what it printed.
func runToEnd(ctx context.Context, cmd *exec.Cmd) (string, error) {
	log, err := os.CreateTemp("", "epochwatch-lab-*.log")
	if err != nil {
		return "", err
	}
	_ = log.Close()
	defer func() { _ = os.Remove(log.Name()) }()
	p, err := StartProcess(cmd, log.Name())
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	code := p.ExitCode()
	output, err := os.ReadFile(log.Name())
	if code != 0 {
		err = errors.Join(ctx.Err(), fmt.Errorf("%s:\n%s", cmd.ProcessState, tail(log.Name())))
	}
	return string(output), err
}

// tail returns the last lines of a log, for error messages.
func tail(path string) string {
	const keep = 30
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
