//go:build full

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// No container is started: this checks what can be known without an engine.
func TestPackagingCompose(t *testing.T) {
	command := []string{"docker", "compose"}
	if _, err := exec.LookPath("docker-compose"); err == nil {
		command = []string{"docker-compose"}
	}
	var project struct {
		Services map[string]struct {
			Image       string
			Command     []string
			Environment map[string]string
			Healthcheck struct{ Test []string }
			Volumes     []struct{ Type, Source, Target string }
			Ports       []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	text := mustPackagingTool(t, command[0], append(command[1:], "--file=../../docker-compose.yml", "config", "--format=json")...)
	must(t, json.Unmarshal([]byte(text), &project))

	pinned := regexp.MustCompile(`:v?\d+\.\d+\.\d+$`)
	for name, service := range project.Services {
		if !pinned.MatchString(service.Image) || len(service.Healthcheck.Test) == 0 {
			t.Errorf("%s needs a pinned image and a health check: %+v", name, service)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); err != nil && volume.Type == "bind" {
				t.Errorf("%s mounts something missing: %v", name, err)
			}
		}
	}
	flags := project.Services["epochwatch"].Command
	if r := runCommand(t, "", append(flags, "--config.check")...); r.code != 0 || len(flags) == 0 {
		t.Errorf("epochwatch refuses %q: %+v", flags, r)
	}
	state := project.Services["epochwatch"].Volumes[0]
	if state.Type != "volume" || state.Source == "" || !slices.Contains(flags, "--storage.path="+state.Target) {
		t.Errorf("the store is not on a named volume: %+v", state)
	}
	// Without the broker's log, the paused consumer's departure would have no reason.
	broker, logs := project.Services["kafka"], project.Services["epochwatch"].Volumes[1]
	if written := broker.Volumes[0]; written.Source != logs.Source || written.Target != broker.Environment["LOG_DIR"] || !slices.Contains(flags, "--broker.log="+logs.Target+"/server.log") {
		t.Errorf("epochwatch does not follow the broker's log: %+v, %+v", written, logs)
	}
	mustPackagingTool(t, programPath(t, "promtool"), "check", "config", "../../deploy/prometheus/prometheus.yml")

	dockerfile := string(try(os.ReadFile("../../Dockerfile"))(t))
	if last := dockerfile[strings.LastIndex(dockerfile, "\nFROM "):]; !regexp.MustCompile(`\nUSER [1-9]\d*\b`).MatchString(last) {
		t.Error("the image does not run as a numeric user other than root")
	}
	expectPhrases(t, dockerfile, "--chown=65534:65534 /state "+state.Target, "VOLUME "+state.Target, "XDG_STATE_HOME="+path.Dir(state.Target))
}
