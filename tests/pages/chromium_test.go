package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// A browser is Chromium. Any error in its console, or any request to another host, fails the test.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
	// outer is set if this stands for the frame in that browser's page.
	outer *browser
}

// newBrowser starts one. It lets pass the console errors that hold any of the expected texts.
func newBrowser(t *testing.T, base string, expected ...string) *browser {
	t.Helper()
	return startBrowser(t, []string{base}, expected)
}

// startBrowser starts one that may visit several bases. Paths are opened under the first.
func startBrowser(t *testing.T, bases, expected []string, flags ...chromedp.ExecAllocatorOption) *browser {
	t.Helper()
	// The sandbox cannot start as root or in most containers, and only this test's server is visited.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WindowSize(1280, 900),
		chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true), chromedp.Env("TZ=Asia/Tokyo"),
		chromedp.Flag("allow-pre-commit-input", true)) // or a click on a page that is slow to be shown is dropped
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(options, flags...)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(sent.Request.URL, "data:") {
			isUnder := func(base string) bool { return strings.HasPrefix(sent.Request.URL, base+"/") }
			assert.True(t, slices.ContainsFunc(bases, isUnder), "a request to another host or path: %s", sent.Request.URL)
		}
	}), "start Chromium; make test installs it")
	messages := chromedp.Console(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			failed := message.Type == chromedp.ConsoleError || message.IsException()
			for _, text := range expected {
				failed = failed && !strings.Contains(message.Text, text)
			}
			assert.False(t, failed, "in the console: %s (%s)", message.Text, message.URL)
		}
	})
	t.Cleanup(func() {
		if t.Failed() {
			last, cancel := context.WithTimeout(ctx, h.Patience)
			defer cancel()
			shown, err := chromedp.Run(last, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			t.Logf("the browser last showed: %.2000s (%v)", shown, err)
		}
		closeTab()
		stop()
		watching.Wait()
	})
	return &browser{t: t, ctx: ctx, base: bases[0]}
}

// frame returns a browser that acts in the page's one frame.
func (b *browser) frame() *browser { return &browser{t: b.t, ctx: b.ctx, base: b.base, outer: b} }

// evaluate runs an expression in the browser's page, or in its frame.
func evaluate[T any](b *browser, expression string, options ...chromedp.EvaluateOption) chromedp.Action[T] {
	if b.outer == nil {
		return chromedp.Evaluate[T](expression, options...)
	}
	return func(ctx context.Context, target *chromedp.Target) (result T, err error) {
		frames, err := cdp.Call(ctx, target, cdppage.GetFrameTree, cdp.Empty{})
		if err != nil || len(frames.FrameTree.ChildFrames) == 0 {
			return result, cmp.Or(err, errors.New("the page has no frame"))
		}
		world, err := cdp.Call(ctx, target, cdppage.CreateIsolatedWorld, cdppage.CreateIsolatedWorldParams{
			FrameID: frames.FrameTree.ChildFrames[0].Frame.ID, WorldName: "test",
		})
		if err != nil {
			return result, err
		}
		inFrame := func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID }
		return chromedp.Evaluate[T](expression, append(options, inFrame)...)(ctx, target)
	}
}

func run[T any](b *browser, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, h.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err, what)
	return result
}

func (b *browser) open(path string) {
	b.t.Helper()
	run(b, "open "+path, chromedp.Navigate(b.base+strings.TrimPrefix(path, b.base)))
}

// until waits for an expression to hold in a page that has loaded. It fails while the page is being replaced.
func (b *browser) until(expression string) {
	b.t.Helper()
	h.Eventually(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx, evaluate[bool](b, `document.readyState === "complete" && !!(`+expression+`)`))
		return err == nil && holds
	})
}

func (b *browser) sees(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

func (b *browser) read(expression string) string {
	b.t.Helper()
	return run(b, expression, evaluate[string](b, expression))
}

// centre scrolls to the element that an expression gives, once there is one, and returns where it is.
func (b *browser) centre(element string) (x, y float64) {
	b.t.Helper()
	b.until(element)
	if b.outer != nil {
		b.until(fitsItsFrame)
	}
	at := run(b, element, evaluate[[]float64](b, `(async e => {
		e.scrollIntoView({block: "center"});
		// The mouse is aimed by the last frame that was drawn.
		await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+element+`)`, chromedp.EvalAwaitPromise))
	if b.outer != nil {
		corner := run(b, "find the frame", chromedp.Evaluate[struct{ X, Y float64 }](`document.querySelector("iframe").getBoundingClientRect().toJSON()`))
		return corner.X + at[0], corner.Y + at[1]
	}
	return at[0], at[1]
}

// click presses, with the mouse, the element that an expression gives.
func (b *browser) click(element string) {
	b.t.Helper()
	x, y := b.centre(element)
	run(b, "click "+element, chromedp.MouseClickXY(x, y))
}

// command does what the keys for an editing command, such as copy, do.
func (b *browser) command(name string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Commands: []string{name}})
	require.NoError(b.t, err, name)
}

// press clicks, with the mouse, the first visible link or button that has this label.
func (b *browser) press(label string) {
	b.t.Helper()
	b.click(fmt.Sprintf(`[...document.querySelectorAll("a, button, summary")].find(e => e.checkVisibility() && [e.innerText.trim(), e.title].includes(%q))`, label))
}

func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.typeInto(fmt.Sprintf(`document.querySelector('[name=%q]')`, name), text)
}

// typeInto replaces the text of the field that an expression gives.
func (b *browser) typeInto(field, text string) {
	b.t.Helper()
	b.until(field)
	b.read(field + `.select(), ` + field + `.focus(), ""`)
	run(b, "type into "+field, chromedp.KeyEvent(text))
}

func (b *browser) signIn(key string) {
	b.t.Helper()
	b.open("/dashboard")
	b.fill("key", key+"\r")
	b.sees("Overview")
}
