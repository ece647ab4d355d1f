package send

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"doorstep/models"
)

const (
	// maxTokenRequests is the most that one attempt sends to a token server.
	maxTokenRequests = 2
	maxTokenLength   = 16 << 10
	// A token is given up a tenth of its life early, or maxTokenMargin. One with no stated end gets unknownTokenLife.
	maxTokenMargin   = 30 * time.Second
	unknownTokenLife = time.Hour
)

// errFetchTimeout also reaches the attempts that waited for the fetch, whose own time may not be up.
var errFetchTimeout = errors.New("the token server did not answer in time")

// A tokenError is a failure to get a token.
type tokenError struct{ cause error }

func (e tokenError) Error() string { return "get a token: " + e.cause.Error() }
func (e tokenError) Unwrap() error { return e.cause }

// An answerError says, in Doorstep's words alone, what is wrong with a token server's answer.
type answerError string

func (e answerError) Error() string { return string(e) }

// A bearer gets the tokens of one attempt.
type bearer struct {
	slot         *tokenSlot
	dialer       dialer
	credentials  models.Credentials
	requestsLeft int
	// sent is the token that last went to the receiver.
	sent string
}

// do sends the request with a token in place of any other Authorization. After a 401 it sends it once more with a
// new one, if the attempt has requests of both kinds left.
func (b *bearer) do(c *client, request *http.Request, body []byte) (*http.Response, error) {
	ctx := request.Context()
	left := maxRequests
	for renewed := false; ; renewed = true {
		fetched, err := b.slot.get(ctx, func(style oauth2.AuthStyle) (token, error) { return b.fetch(ctx, style) })
		if err != nil {
			return nil, tokenError{err}
		}
		b.sent = fetched.value
		authorized := request.Clone(ctx)
		authorized.Header.Set("Authorization", "Bearer "+fetched.value)
		response, err := c.doWithin(&left, authorized, body)
		if err != nil || response.StatusCode != http.StatusUnauthorized || renewed {
			return response, err
		}
		b.slot.drop(fetched)
		if left == 0 || b.requestsLeft == 0 {
			return response, nil
		}
		_ = response.Body.Close()
	}
}

// fetch asks for a token in one style and, if the server refuses, in the other. The library's own probing would also
// repeat a request that met an outage, and knows nothing of what the attempt has sent.
func (b *bearer) fetch(ctx context.Context, style oauth2.AuthStyle) (token, error) {
	fetched, err := b.fetchIn(ctx, style)
	if b.requestsLeft == 0 || !mayBeTheStyle(err) {
		return fetched, plainly(err)
	}
	other := oauth2.AuthStyleInParams
	if style == other {
		other = oauth2.AuthStyleInHeader
	}
	fetched, err = b.fetchIn(ctx, other)
	return fetched, plainly(err)
}

func mayBeTheStyle(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refusal.ErrorCode == "invalid_scope" {
		return false
	}
	status := refusal.Response.StatusCode
	return status/100 == 2 || status/100 == 4 && status != http.StatusTooManyRequests
}

func (b *bearer) fetchIn(ctx context.Context, style oauth2.AuthStyle) (token, error) {
	b.requestsLeft--
	grant := b.credentials.OAuth2
	config := clientcredentials.Config{
		TokenURL: grant.TokenURL, ClientID: grant.ClientID, ClientSecret: grant.ClientSecret,
		Scopes: grant.Scopes, AuthStyle: style,
	}
	if grant.Audience != "" {
		config.EndpointParams = url.Values{"audience": {grant.Audience}}
	}
	ctx, cancel := context.WithCancel(ctx) // which closes the connection
	defer cancel()
	fetched, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: b}))
	if err != nil && ctx.Err() != nil && ownFault(err) == "" && !errors.Is(err, errLookupUnfinished) {
		return token{}, errFetchTimeout
	} else if err != nil {
		return token{}, err
	}
	if len(fetched.AccessToken) > maxTokenLength || !httpguts.ValidHeaderFieldValue(fetched.AccessToken) {
		return token{}, answerError("the token is larger than 16 KiB, or cannot go in a header")
	}
	life := unknownTokenLife
	if !fetched.Expiry.IsZero() {
		life = time.Until(fetched.Expiry)
	}
	keepUntil := time.Now().Add(life - min(life/10, maxTokenMargin))
	return token{value: strings.Clone(fetched.AccessToken), keepUntil: keepUntil, style: style}, nil
}

// RoundTrip sends one request to the token server, on a connection of its own, where nothing is replayed or left idle.
func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	form, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	// The token server may be public though the receiver is not.
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's authorities: %w", err)
	}
	config, err := tlsConfig(b.credentials.TLS, roots)
	if err != nil {
		return nil, err
	}
	progress := new(progress)
	followed := progress.follow(request, form)
	followed.Header = request.Header.Clone()
	followed.Header.Set("Accept", "application/json")
	followed.Header.Set("User-Agent", models.UserAgent)
	transport := newTransport(b.dialer.forScheme(request.URL.Scheme), config, false, 1)
	response, err := onNewConnection(transport)(followed)
	if err != nil {
		return nil, progress.explain(request.Context(), err)
	}
	defer response.Body.Close()
	if class := response.StatusCode / 100; class == 1 || class == 3 {
		return nil, answerError(describeStatus(tokenServer, response.StatusCode))
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxResponse+1))
	if err != nil {
		return nil, err
	}
	if len(answer) > maxResponse && response.StatusCode/100 == 2 {
		return nil, answerError("the token server's answer is larger than 64 KiB")
	}
	return &http.Response{StatusCode: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(answer))}, nil
}

// errorCodes are the standards' own. Nothing else of an answer is shown, since it can echo the secret or hold a token.
var errorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type",
	"invalid_scope", "invalid_target", "access_denied", "server_error", "temporarily_unavailable",
}

// plainly replaces the library's errors, which quote the URL and the answer.
func plainly(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		text := describeStatus(tokenServer, refusal.Response.StatusCode)
		if slices.Contains(errorCodes, refusal.ErrorCode) {
			text += " (" + refusal.ErrorCode + ")"
		} else if refusal.Response.StatusCode/100 == 2 {
			text += ", with an error in place of a token"
		}
		return answerError(text)
	}
	if _, ok := errors.AsType[answerError](err); ok || err == nil || errors.Is(err, errFetchTimeout) {
		return err
	}
	return answerError("the token server's answer has no access_token that can be read")
}

// hide masks the token where a receiver's answer echoes it, whole or up to the excerpt's end.
func (b *bearer) hide(excerpt []byte) []byte {
	const telling = 8 // fewer characters give nothing away, and could be ordinary text
	if len(b.sent) < telling {
		return excerpt
	}
	excerpt = bytes.ReplaceAll(excerpt, []byte(b.sent), []byte(models.Mask))
	for kept := min(len(b.sent), len(excerpt)); kept >= telling; kept-- {
		if before, cut := bytes.CutSuffix(excerpt, []byte(b.sent[:kept])); cut {
			return append(before, models.Mask...)
		}
	}
	return excerpt
}
