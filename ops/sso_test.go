package ops

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func TestASignInExpires(t *testing.T) {
	keyring, err := models.ParseKeyring(strings.Repeat("A", 43) + "=")
	require.NoError(t, err)
	s := &Service{rules: models.EndpointRules{Keyring: keyring}}
	for left, opens := range map[time.Duration]bool{time.Hour: true, -time.Second: false} {
		encoded, err := json.Marshal(ssoState{Expires: time.Now().Add(left).Unix()})
		require.NoError(t, err)
		state := stateEncoding.EncodeToString(keyring.Seal(stateOwner("browser"), string(encoded)))
		_, ok := s.openState(SSOCallback{Browser: "browser", State: state})
		require.Equal(t, opens, ok, left)
	}
}
