package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/epochwatch/epochwatch/lab"
)

// demo runs epochwatch on a busy lab and breaks the lab in one way after another.
type demo struct {
	binary, addr string
	browser      bool
	step         time.Duration
}

func (d *demo) flags(cmd *kingpin.CmdClause) {
	cmd.Flag("epochwatch", "The epochwatch binary to run.").Required().PlaceHolder("PATH").StringVar(&d.binary)
	cmd.Flag("listen", "Where epochwatch serves. The default is 127.0.0.1:9308, or a free port if that is taken.").StringVar(&d.addr)
	cmd.Flag("browser", "Open the status page.").Default("true").BoolVar(&d.browser)
	cmd.Flag("step", "How long each fault lasts.").Default("45s").DurationVar(&d.step)
}

func (d *demo) run(ctx context.Context, out io.Writer, socket string, options lab.Options) error {
	if _, err := exec.LookPath(d.binary); err != nil {
		return fmt.Errorf(`--epochwatch: %w; build it with "make build"`, err)
	}
	if d.step < time.Second || d.step > time.Hour {
		return errors.New("--step must be between 1s and 1h")
	}
	return withLab(ctx, out, socket, options, func(c *lab.Cluster) error {
		ctx, cancel := context.WithTimeout(ctx, lab.MaxDuration)
		defer cancel()
		say(out, "Starting producers and consumers...")
		if err := startWorkload(ctx, c); err != nil {
			return err
		}
		logPath := filepath.Join(c.Dir, "epochwatch.log")
		daemon, err := d.startEpochwatch(c, logPath)
		if err != nil {
			return err
		}
		defer daemon.Kill()
		go func() {
			<-daemon.Done()
			cancel()
		}()
		d.present(ctx, out, c, logPath)
		if !daemon.Running() {
			log, _ := os.ReadFile(logPath)
			return fmt.Errorf("epochwatch ended with status %d:\n%s", daemon.ExitCode(), log)
		}
		say(out, "\nStopping everything.")
		return nil
	})
}

func (d *demo) startEpochwatch(c *lab.Cluster, logPath string) (process *lab.Process, err error) {
	if d.addr == "" {
		if d.addr, err = usualOrFreeAddr(); err != nil {
			return nil, err
		}
	}
	// The long timeout is for the first polls, while every JVM on the machine is still warming up.
	flags := append(epochwatchFlags(c), "--web.listen-address="+d.addr,
		"--poll.interval=2s", "--poll.timeout=5s", "--collector.offsets-topic", "--storage.path="+filepath.Join(c.Dir, "epochwatch"))
	return lab.StartProcess(exec.Command(d.binary, flags...), logPath)
}

func usualOrFreeAddr() (string, error) {
	const usual = "127.0.0.1:9308"
	listener, err := net.Listen("tcp", usual)
	if err != nil {
		return lab.FreeAddr()
	}
	return usual, listener.Close()
}

// present says where to look, gives the tour, and waits for ctx to end.
func (d *demo) present(ctx context.Context, out io.Writer, c *lab.Cluster, logPath string) {
	url := "http://" + d.addr
	for !answersOK(ctx, url+"/-/ready") {
		if pause(ctx, 200*time.Millisecond); ctx.Err() != nil {
			return
		}
	}
	say(out, "\nepochwatch is watching Kafka %s. Ctrl-C stops everything.\n", c.Version())
	say(out, "  Status page  %s/\n  Metrics      %s/metrics\n  Its log      %s", url, url, logPath)
	if d.browser {
		openBrowser(url + "/")
	}
	d.tour(ctx, out, c)
	if ctx.Err() == nil {
		say(out, "\nThe tour is over, and the cluster runs on. Break it yourself from another terminal:")
		say(out, "  bin/lab faults\n  bin/lab fault session-not-found --duration=5m   # long enough to fire the page")
	}
	<-ctx.Done()
}

func answersOK(ctx context.Context, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// openBrowser does what it can; the address has been printed for when that is nothing.
func openBrowser(url string) {
	opener := "open"
	if runtime.GOOS != "darwin" {
		if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
			return
		}
		opener = "xdg-open"
	}
	go func() { _ = exec.Command(opener, url).Run() }()
}
