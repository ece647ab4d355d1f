package app

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPreviewIsOneShortLineThatCannotSteerATerminal(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "one two é\ufffd[2J\ufffd\ufffd", preview("one\r\n  two é\x1b[2J\u009b\u202e\n"))
	assert.Equal(t, strings.Repeat("é", previewLength)+"…", preview(strings.Repeat("é", previewLength+1)))
}

func TestShellQuoteSurvivesAShell(t *testing.T) {
	t.Parallel()
	const key = "it's $HOME `id` \\ \"!\""
	output, err := exec.CommandContext(t.Context(), "sh", "-c", "printf %s "+shellQuote(key)).Output()
	require.NoError(t, err)
	assert.Equal(t, key, string(output))
}

func TestLocalURLReachesAnyListeningAddress(t *testing.T) {
	t.Parallel()
	for listen, want := range map[string]string{
		":8080":        "http://127.0.0.1:8080",
		"0.0.0.0:8080": "http://127.0.0.1:8080",
		"[::]:8080":    "http://127.0.0.1:8080",
		"[::1]:9000":   "http://[::1]:9000",
	} {
		assert.Equal(t, want, localURL(listen), listen)
	}
}
