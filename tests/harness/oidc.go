package harness

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/require"
)

// An IdentityProvider is an OpenID Connect server. It goes by the name localhost, which to a browser is another site
// than a server's 127.0.0.1, and it shows a page with a button before it signs anyone in.
type IdentityProvider struct {
	*mockoidc.MockOIDC
}

// NewIdentityProvider starts one, and stops it when the test ends.
func NewIdentityProvider(t testing.TB) *IdentityProvider {
	t.Helper()
	server, err := mockoidc.NewServer(nil)
	require.NoError(t, err)
	var oneAtATime sync.Mutex // mockoidc does not guard its sessions
	require.NoError(t, server.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == mockoidc.AuthorizationEndpoint && r.Method == http.MethodGet {
				_, _ = io.WriteString(w, `<!DOCTYPE html><form method="post"><button>Continue</button></form>`)
				return
			}
			oneAtATime.Lock()
			defer oneAtATime.Unlock()
			next.ServeHTTP(w, r)
		})
	}))
	listener, err := listen(FreeAddr())
	require.NoError(t, err)
	require.NoError(t, server.Start(listener, nil))
	server.Server.Addr = strings.Replace(server.Server.Addr, "127.0.0.1", "localhost", 1)
	t.Cleanup(func() { _ = server.Server.Close() })
	return &IdentityProvider{server}
}

// Env returns the settings of a server that uses the provider, but for the lists.
func (p *IdentityProvider) Env() Env {
	return Env{
		"DOORSTEP_OIDC_ISSUER":        p.Issuer(),
		"DOORSTEP_OIDC_CLIENT_ID":     p.ClientID,
		"DOORSTEP_OIDC_CLIENT_SECRET": p.ClientSecret,
	}
}

// A Person is someone for QueueUser.
type Person struct {
	Subject string
	// Token is laid over the standard claims of the ID token, and Info over those of the UserInfo endpoint.
	Token, Info JSON
}

// ID returns the subject.
func (p Person) ID() string { return p.Subject }

// Userinfo returns the answer of the UserInfo endpoint.
func (p Person) Userinfo([]string) ([]byte, error) {
	return json.Marshal(JSON{"sub": p.Subject}.With(p.Info))
}

// Claims returns those of the ID token.
func (p Person) Claims(_ []string, standard *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	claims := jwt.MapClaims{
		"iss": standard.Issuer, "sub": standard.Subject, "aud": standard.Audience,
		"exp": standard.ExpiresAt, "iat": standard.IssuedAt, "nonce": standard.Nonce,
	}
	maps.Copy(claims, p.Token)
	return claims, nil
}
