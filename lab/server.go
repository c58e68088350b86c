package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// server is a running program of the Prometheus family.
type server struct {
	// Addr is host:port, and URL the same behind http://.
	Addr, URL string

	path    string
	args    []string
	dir     string
	remove  func()
	process *Process
}

// startServer starts a program in a folder of its own, on addr or else on a free port.
func startServer(ctx context.Context, progress io.Writer, name, addr, config string, args []string) (*server, error) {
	path, err := Program(ctx, progress, name)
	if err != nil {
		return nil, err
	}
	if addr == "" {
		if addr, err = FreeAddr(); err != nil {
			return nil, err
		}
	}
	s := &server{Addr: addr, URL: "http://" + addr, path: path}
	s.args = append([]string{"--config.file=config.yml", "--web.listen-address=" + addr}, args...)
	if s.dir, s.remove, err = TempDir(); err != nil {
		return nil, err
	}
	if err = os.WriteFile(filepath.Join(s.dir, "config.yml"), []byte(config), 0o600); err == nil {
		err = s.Start(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Start starts the server again after Kill, on the same address and data.
func (s *server) Start(ctx context.Context) error {
	cmd := exec.Command(s.path, s.args...)
	cmd.Dir = s.dir
	process, err := StartProcess(cmd, s.LogPath())
	if err != nil {
		return err
	}
	s.process = process
	return process.await(ctx, filepath.Base(s.path)+" to start", func(ctx context.Context) error {
		status, _, err := s.get(ctx, "/-/ready")
		// Behind TLS or a password the answer is 400 or 401, which shows just as well that it serves.
		if err == nil && status >= http.StatusInternalServerError {
			return fmt.Errorf("status %d", status)
		}
		return err
	})
}

// LogPath is the file that holds the server's output.
func (s *server) LogPath() string { return filepath.Join(s.dir, "server.log") }

// Kill ends the server and keeps its data.
func (s *server) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Close ends the server and removes its data.
func (s *server) Close() {
	s.Kill()
	s.remove()
}

func (s *server) get(ctx context.Context, path string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, http.NoBody)
	if err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func getJSON[T any](ctx context.Context, s *server, path string) (value T, err error) {
	status, body, err := s.get(ctx, path)
	if err != nil {
		return value, err
	}
	if status != http.StatusOK {
		return value, fmt.Errorf("GET %s: status %d: %s", path, status, body)
	}
	return value, json.Unmarshal(body, &value)
}

func yamlList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = fmt.Sprintf("%q", item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
