//go:build full

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// browserTab is a tab of headless Chromium. Anything on its console, such as a breach of the content policy, fails the test.
type browserTab struct {
	t   *testing.T
	ctx context.Context
	// unwatch ends the watch on the console, for a test that goes on to break the page on purpose.
	unwatch func()
}

func openBrowser(t *testing.T) *browserTab {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install chromium, or set CHROMIUM to its path: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 6*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browserTab{t: t, ctx: ctx}
	b.resize(1280, 900)

	watch, stop := context.WithCancel(ctx)
	messages, done := chromedp.Console(watch), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			t.Errorf("the browser's console says: %v", message)
		}
	}()
	b.unwatch = func() { stop(); <-done }
	t.Cleanup(b.unwatch)
	return b
}

func (b *browserTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browserTab) resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

func (b *browserTab) prefer(colourScheme string) {
	b.t.Helper()
	try(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colourScheme}},
	}))(b.t)
}

// eval returns the value of a JavaScript expression as text.
func (b *browserTab) eval(expression string) string {
	b.t.Helper()
	return try(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))(b.t)
}

// await waits, across refreshes and navigations, until a JavaScript expression has the wanted value.
func (b *browserTab) await(expression, want string) {
	b.t.Helper()
	eventually(b.t, expression, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if err == nil && got != want {
			return fmt.Errorf("it is %q, want %q", got, want)
		}
		return err
	})
}

// click waits for a link with the given text, and follows it.
func (b *browserTab) click(selector, text string) {
	b.t.Helper()
	link := fmt.Sprintf("[...document.querySelectorAll(%q)].find(a => a.textContent === %q)", selector, text)
	b.await("Boolean("+link+")", "true")
	b.eval(link + ".click()")
}

// awaitRefresh waits until the page has been brought up to date once more.
func (b *browserTab) awaitRefresh() {
	b.t.Helper()
	b.eval(`document.getElementById("age").dataset.old = "yes"`)
	b.await(`document.getElementById("age").dataset.old`, "undefined")
}

// screenshot saves a picture of the whole page, if EPOCHWATCH_SCREENSHOTS names a folder.
func (b *browserTab) screenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("EPOCHWATCH_SCREENSHOTS"); dir != "" {
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), try(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.t), 0o600))
	}
}

// textOfAll is an expression for the text of every element that the selector matches, joined by commas.
func textOfAll(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector)
}
