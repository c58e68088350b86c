// Package browser drives headless Chromium, for the tests of the status page.
package browser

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

// FitsItsWindow is true of a page that needs no scrolling sideways.
const FitsItsWindow = "document.documentElement.scrollWidth <= innerWidth"

// Tab is one tab. Anything on its console, such as a breach of the content policy, fails the test.
type Tab struct {
	t   *testing.T
	ctx context.Context
	// Unwatch ends the watch on the console, for a test that goes on to break the page on purpose.
	Unwatch func()
	// Patience bounds each Await.
	Patience time.Duration
}

// Open starts a browser that can reach only this machine. It ends with the test.
func Open(t *testing.T) *Tab {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install chromium, or set CHROMIUM to its path: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &Tab{t: t, ctx: ctx, Patience: 90 * time.Second}
	b.Wide()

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
	b.Unwatch = func() { stop(); <-done }
	t.Cleanup(b.Unwatch)
	return b
}

func (b *Tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Tab) do(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, step))
}

// Go loads a page.
func (b *Tab) Go(address string) { b.t.Helper(); b.do(chromedp.Navigate(address)) }

// Wide gives the window the size of a laptop's.
func (b *Tab) Wide() { b.t.Helper(); b.do(chromedp.EmulateViewport(1280, 900)) }

// Phone gives it that of a phone.
func (b *Tab) Phone() { b.t.Helper(); b.do(chromedp.EmulateViewport(375, 700)) }

// Type sends keys to the element that a selector finds.
func (b *Tab) Type(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

// Press sends keys to whatever has the focus.
func (b *Tab) Press(keys string, options ...chromedp.KeyOption) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys, options...))
}

// Tap clicks with the mouse on the element that a selector finds.
func (b *Tab) Tap(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// Prefer sets the colour scheme: light or dark.
func (b *Tab) Prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	b.check(err)
}

func (b *Tab) eval(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// Eval returns the value of a JavaScript expression as text.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	value, err := b.eval(expression)
	b.check(err)
	return value
}

// Expect checks the value that an expression has now.
func (b *Tab) Expect(expression, want string) {
	b.t.Helper()
	if got := b.Eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// Await waits, across refreshes and navigations, until an expression has the wanted value.
func (b *Tab) Await(expression, want string) {
	b.t.Helper()
	for deadline := time.Now().Add(b.Patience); ; time.Sleep(50 * time.Millisecond) {
		got, err := b.eval(expression)
		if err == nil && got == want {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("after %s, %s is %q (%v), want %q", b.Patience, expression, got, err, want)
		}
	}
}

// Follow waits for a link with the given text, and then for the page that it leads to.
func (b *Tab) Follow(selector, text string) {
	b.t.Helper()
	link := Find(selector, text)
	b.Await("Boolean("+link+")", "true")
	b.Eval("window.left = true, " + link + ".click()")
	b.Await("[window.left, document.readyState]", ",complete")
}

// Refresh brings the page up to date at once, as coming back to its tab does.
func (b *Tab) Refresh() {
	b.t.Helper()
	b.Eval(`document.querySelector("main").dataset.old = "yes", document.dispatchEvent(new Event("visibilitychange"))`)
	b.Await(`document.querySelector("main").dataset.old`, "undefined")
}

// Look checks the page wide and at phone width, light and dark. It saves a picture of each if EPOCHWATCH_SCREENSHOTS names a folder.
func (b *Tab) Look(name string) {
	b.t.Helper()
	for _, view := range []struct {
		name, scheme string
		resize       func()
	}{{"-phone-dark", "dark", b.Phone}, {"-phone", "light", b.Phone}, {"-dark", "dark", b.Wide}, {"", "light", b.Wide}} {
		view.resize()
		b.Prefer(view.scheme)
		b.Await(FitsItsWindow, "true")
		if dir := os.Getenv("EPOCHWATCH_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.check(err)
			b.check(os.WriteFile(filepath.Join(dir, name+view.name+".png"), picture, 0o600))
		}
	}
}

// Texts is an expression for the text of every element that a selector finds, joined by commas.
func Texts(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.trim().replace(/\s+/g, " "))`, selector)
}

// Find is an expression for the first element with the given text that a selector finds.
func Find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.textContent === %q)", selector, text)
}

// Notices is an expression for the kinds of notice that are in sight.
const Notices = `[...document.querySelectorAll(".notice")].filter(e => e.checkVisibility() && e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().bottom <= innerHeight + 1).map(e => e.classList[1])`
