package pages

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestTheCodeInTheGuideVerifiesARealWebhook(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(receiver.URL)
	rotated := app.RotateSecret(endpoint)
	app.Publish("invoice.paid", `{"name":"Zoë"}`)
	request, guide := receiver.Wait(1)[0], inPortal(t, server.URL, app).get("/portal/verify")

	for _, command := range [][]string{
		{"node", "--input-type=module", "-e", guide.Find("#node").Text() +
			"\nimport fs from 'node:fs'; console.log(Number(isGenuine(fs.readFileSync(0), ...process.argv.slice(1))))"},
		{"python3", "-c", guide.Find("#python").Text() + "\nimport sys; print(int(is_genuine(sys.stdin.buffer.read(), *sys.argv[1:])))"},
	} {
		for secret, verdict := range map[string]string{endpoint.Secret: "1\n", rotated: "1\n", "another secret": "0\n"} {
			cmd := exec.CommandContext(t.Context(), command[0], append(command[1:], request.Header.Get("X-Doorstep-Signature"), secret)...)
			cmd.Stdin = bytes.NewReader(request.Body)
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.Equal(t, verdict, string(output), command[0])
		}
	}
}

func TestTheCodeInTheGuideRefusesWhatIsNoSignature(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	guide := inPortal(t, server.URL, server.NewApp()).get("/portal/verify")
	now := fmt.Sprint("t=", time.Now().Unix())
	headers, err := json.Marshal([]any{nil, "", ",=", "t=" + strings.Repeat("9", 5000), "t=²", now, now + ",v1", now + ",v1=é"})
	require.NoError(t, err)
	for _, command := range [][]string{
		{"node", "--input-type=module", "-e", guide.Find("#node").Text() +
			"\nconsole.log([undefined, ...JSON.parse(process.argv[1])].every((h) => isGenuine(Buffer.from('{}'), h, 's') === false))"},
		{"python3", "-c", guide.Find("#python").Text() +
			"\nimport json, sys; print(json.dumps(all(is_genuine(b'{}', h, 's') is False for h in json.loads(sys.argv[1]))))"},
	} {
		output, err := exec.CommandContext(t.Context(), command[0], append(command[1:], string(headers))...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Equal(t, "true\n", string(output), command[0])
	}
}

func TestTheGuidesAdviceFitsAPlainTextSecret(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app := server.NewApp()
	customer := inPortal(t, server.URL, app)
	generated := app.AddEndpoint(h.NewReceiver(t).URL)
	require.NotContains(t, customer.get("/portal/verify").text(), "plain text")

	const secret = "Zoë's own secret, in plain text"
	app.AddEndpoint(receiver.URL, h.JSON{"secret": secret})
	guide := customer.get("/portal/verify").says("Endpoints whose secret is plain text", receiver.URL)
	require.NotContains(t, guide.body, generated.ID)
	code := guide.Find("#text-secret").Text() + "\nprocess.stdout.write(standardSecret(process.argv[1]))"
	advised, err := exec.CommandContext(t.Context(), "node", "--input-type=module", "-e", code, secret).Output()
	require.NoError(t, err)

	app.Publish("invoice.paid", `{}`)
	request := receiver.Wait(1)[0]
	library, err := standardwebhooks.NewWebhook(string(advised))
	require.NoError(t, err)
	require.NoError(t, library.Verify(request.Body, request.Header))
}
