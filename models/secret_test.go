package models

import (
	"bytes"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v87/webhook"
	"pgregory.net/rapid"

	"doorstep/sdk/webhook"
	"doorstep/tests/seeded"
)

// keyring makes each key of one byte, repeated.
func keyring(t require.TestingT, fills ...byte) *Keyring {
	var keys []string
	for _, fill := range fills {
		keys = append(keys, base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{fill}, 32)))
	}
	ring, err := ParseKeyring(strings.Join(keys, ","))
	require.NoError(t, err)
	return ring
}

// drawSecret returns a secret of either form, and the key that Standard Webhooks takes for it.
func drawSecret(t *rapid.T) (secret string, key []byte) {
	if rapid.Bool().Draw(t, "encoded") {
		key = rapid.SliceOfN(rapid.Byte(), 16, 64).Draw(t, "key")
		return "whsec_" + base64.StdEncoding.EncodeToString(key), key
	}
	secret = rapid.StringMatching(`[ -~é😀]{16,128}`).Draw(t, "text")
	return secret, []byte(secret)
}

func TestReceiversLibrariesAcceptOnlyWhatWasSigned(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		rules, endpoint := EndpointRules{Keyring: keyring(t, 1)}, &Endpoint{SealedFor: "seal_1"}
		keys := map[string][]byte{}
		for range 2 { // the second overlaps the first
			secret, key := drawSecret(t)
			_, err := rules.Rotate(endpoint, Rotation{Secret: &secret}, time.Now())
			require.NoError(t, err)
			keys[secret] = key
		}
		credentials, err := rules.Open(&Route{Sealed: endpoint.Sealed})
		require.NoError(t, err)
		body, header := rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "body"), http.Header{}
		webhook.Sign(header, "x-doorstep", webhook.Message{ID: "evt_1", Type: "a", Body: body}, time.Now(), credentials.Secrets...)
		changed := bytes.Clone(body)
		changed[rapid.IntRange(0, len(body)-1).Draw(t, "place")] ^= rapid.ByteMin(1).Draw(t, "bits")

		for secret, key := range keys {
			standard, err := standardwebhooks.NewWebhookRaw(key)
			require.NoError(t, err)
			own := header.Get("X-Doorstep-Signature")
			require.NoError(t, errors.Join(standard.Verify(body, header), stripe.ValidatePayload(body, own, secret)))
			require.Error(t, standard.Verify(changed, header))
			require.Error(t, stripe.ValidatePayload(changed, own, secret))
		}
	})
}

func TestResealLeavesAllUnderTheFirstKeyOrChangesNothing(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		const first, older, lost = 1, 2, 3
		sealed := Sealed{SealedEarlierSecrets: make([][]byte, 2)}
		partsOf := func(s *Sealed) []*[]byte {
			return []*[]byte{&s.SealedPassword, &s.SealedHeaders, &s.SealedSecret, &s.SealedEarlierSecrets[0], &s.SealedEarlierSecrets[1]}
		}
		parts := partsOf(&sealed)
		values, used := make([]string, len(parts)), map[byte]bool{}
		for i, part := range parts {
			key := rapid.SampledFrom([]byte{first, first, older, older, lost}).Draw(t, "key")
			values[i] = rapid.StringN(0, 3, -1).Draw(t, "value")
			*part, used[key] = keyring(t, key).Seal("ep_1", values[i]), used[key] || values[i] != ""
		}
		before := sealed
		before.SealedEarlierSecrets = slices.Clone(sealed.SealedEarlierSecrets)
		changed, err := keyring(t, first, older).Reseal("ep_1", &sealed)
		if used[lost] {
			require.ErrorIs(t, err, ErrUndecryptable)
			require.Equal(t, before, sealed)
			return
		}
		require.NoError(t, err)
		require.Equal(t, used[older], changed)
		for i, part := range partsOf(&sealed) {
			value, err := keyring(t, first).Open("ep_1", *part)
			require.NoError(t, err)
			require.Equal(t, values[i], value)
		}
	})
}

func FuzzImportedSecret(f *testing.F) {
	for _, secret := range []string{" " + NewSecret() + "\n", "whsec_AAAA", "sixteen letters.", "short"} {
		f.Add(secret)
	}
	f.Fuzz(func(t *testing.T, imported string) {
		secret, err := EndpointRules{}.secretOrNew(&imported)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		key, _ := webhook.Key(secret)
		require.GreaterOrEqual(t, len(key), 16)
		require.Contains(t, imported, secret)
	})
}

// What a receiver is sent, the SDK accepts; with any other signature or time, it does not.
func FuzzSignatureHeaders(f *testing.F) {
	f.Add("v1,AAAA v2,x", "1")
	f.Add(", v1", "99999999999999999999")
	secret, event := NewSecret(), Event{ID: NewEventID(), AppID: "acme", Environment: Live, Type: "a", Data: []byte("1")}
	f.Fuzz(func(t *testing.T, signature, timestamp string) {
		header := http.Header{}
		webhook.Sign(header, "x-doorstep", webhook.Message{ID: event.ID.String(), Body: event.Body()}, time.Now(), secret)
		_, err := webhook.ParseEvent(event.Body(), header, secret)
		require.NoError(t, err)
		for name, value := range map[string]string{"Webhook-Signature": signature, "Webhook-Timestamp": timestamp} {
			forged := header.Clone()
			forged.Set(name, value)
			_, err = webhook.ParseEvent(event.Body(), forged, secret)
			require.True(t, err != nil || strings.Contains(value, header.Get(name)), name)
		}
	})
}
