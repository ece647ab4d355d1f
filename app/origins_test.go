package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOriginsAreReadAsABrowserWritesThem(t *testing.T) {
	origins, err := parseOrigins("https://App.example.com:443/, http://localhost:3000 http://127.0.0.1:80,https://example.com:8443")
	require.NoError(t, err)
	assert.Equal(t, []string{"https://app.example.com", "http://localhost:3000", "http://127.0.0.1", "https://example.com:8443"}, origins)

	for _, bad := range []string{
		"*", "'self'", "https:", "example.com", "https://*.example.com", "https://example.com/settings", "https://example.com;",
		"https://user:hidden@example.com", "ftp://example.com",
	} {
		_, err := parseOrigins("https://example.com," + bad)
		require.ErrorContains(t, err, "entry 2", bad)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

func TestAPublicURLTakesOnlyAPlainPath(t *testing.T) {
	for _, path := range []string{"", "/hooks", "/a/.b_c-d~1.0"} {
		public, err := parsePublicURL("https://example.com" + path + "/")
		require.NoError(t, err)
		assert.Equal(t, "https://example.com"+path, public)
	}
	for _, path := range []string{"//hooks", "/a//b", "/..", "/a/./b", "/a b", "/a%2Fb", "/a;b", `/a"`, "/hooks?", "/hooks#top"} {
		_, err := parsePublicURL("https://example.com" + path)
		assert.Error(t, err, path)
	}
}
