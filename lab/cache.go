package lab

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// CacheDir is where the lab keeps what it downloads and builds. It is safe to delete.
func CacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the lab's downloads: %w", err)
	}
	dir := filepath.Join(base, "epochwatch-lab")
	return dir, os.MkdirAll(dir, 0o750)
}

// cached returns the cache's folder called name, which fill makes the first time. The folder
// appears by a rename, so an interrupted or concurrent fill never leaves half of one.
func cached(progress io.Writer, name, doing string, fill func(dir string) error) (string, error) {
	root, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	if exists(dir) {
		return dir, nil
	}
	draft, err := os.MkdirTemp(root, ".draft-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	defer showProgress(progress, doing)()
	if err := fill(draft); err != nil {
		return "", fmt.Errorf("%s: %w", doing, err)
	}
	if err := os.Rename(draft, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// showProgress says what is going on, now and every ten seconds until stop is called.
func showProgress(w io.Writer, doing string) (stop func()) {
	if w == nil {
		return func() {}
	}
	_, _ = fmt.Fprintf(w, "lab: %s (first time only)\n", doing)
	began, ticker, done := time.Now(), time.NewTicker(10*time.Second), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				_, _ = fmt.Fprintf(w, "lab: still %s (%s)\n", doing, time.Since(began).Round(time.Second))
			}
		}
	}()
	return func() { done <- struct{}{} }
}

const (
	installJDK = "a JDK, version 17 or later. Debian, Ubuntu: sudo apt install default-jdk-headless; " +
		"Fedora: sudo dnf install java-latest-openjdk-devel; macOS: brew install openjdk"
	installMaven = "Maven. Debian, Ubuntu: sudo apt install maven; Fedora: sudo dnf install maven; macOS: brew install maven"
	installGo    = "Go, from https://go.dev/dl/"
)

// require reports a missing program with the way to get it.
func require(program, install string) error {
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("%s is not on the PATH: install %s", program, install)
	}
	return nil
}
