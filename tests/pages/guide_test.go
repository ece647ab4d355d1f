package pages

import (
	"bytes"
	"os/exec"
	"testing"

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
