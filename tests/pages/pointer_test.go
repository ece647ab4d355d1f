package pages

import (
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestInABrowserADialogsBackdropOnlyClosesIt(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	b := newBrowser(t, server.URL)
	b.open(portalLink(app))
	b.open("/portal/apps/" + app.ID + "/endpoints/" + endpoint.ID)
	b.read(`addEventListener("submit", (event) => (event.preventDefault(), (window.sent = event.target.action))), ""`)
	b.press("Turn off")
	b.until(`document.querySelector(":popover-open")`)
	require.Equal(t, "Cancel", b.read("document.activeElement.innerText"))
	b.press("Send a test")
	b.until(`!document.querySelector(":popover-open")`)
	require.Empty(t, b.read(`window.sent ?? ""`))

	b.press("Send a test")
	b.until(`window.sent?.endsWith("/test")`)
}

func TestInABrowserALivePageSaysThatASelectionHoldsIt(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	app.Publish("invoice.paid", `{}`)
	b := newBrowser(t, server.URL)
	b.open(portalLink(app))
	b.press("Deliveries")
	b.until(`document.querySelector(".events small.code")`)
	b.read(`getSelection().selectAllChildren(document.querySelector(".events small.code")), ""`)
	b.sees("Updates are paused while text is selected")
	require.NotContains(t, b.read("document.body.innerText"), "Live")

	later := app.Publish("invoice.paid", `{}`)
	b.read(`getSelection().empty(), ""`)
	b.sees(later)
	require.NotContains(t, b.read("document.body.innerText"), "Updates are paused")
}

func TestInABrowserAnExactBodyIsCopiedByteForByte(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	app.AddEndpoint(receiver.URL)
	event := app.Publish("invoice.paid", "{\r\n\t\"a\": \"<&#13;>\",\r\"b\": 1\n}")
	body := string(receiver.Wait(1)[0].Body)
	require.Contains(t, body, "\r\n")

	b := newBrowser(t, server.URL)
	b.open(portalLink(app))
	b.open("/portal/apps/" + app.ID + "/events/" + event)
	paste := func() string {
		b.read(`window.pasted = null, addEventListener("paste", (event) => (window.pasted = event.clipboardData.getData("text/plain"))), ""`)
		b.command("paste")
		b.until("window.pasted")
		return b.read("window.pasted")
	}
	b.press("Copy")
	b.sees("Copied")
	require.Equal(t, body, paste())

	// With no clipboard for scripts, as over plain HTTP, the visitor copies the selection.
	b.read(`getSelection().selectAllChildren(document.querySelector("h1")), ""`)
	b.command("copy")
	require.Equal(t, "invoice.paid", paste())
	b.read(`getSelection().selectAllChildren(document.getElementById("body")), ""`)
	b.command("copy")
	require.Equal(t, body, paste())
}
