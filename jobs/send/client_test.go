package send

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"doorstep/models"
)

func TestAReceiverThatTakesNoStreamsGetsFewConnections(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	turnedAway := make(chan struct{}, maxRequests)
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		http2.NextProtoTLS: func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			connections.Add(1)
			framer := http2.NewFramer(conn, conn)
			_ = framer.WriteSettings()
			_ = framer.WriteGoAway(0, http2.ErrCodeNo, nil)
			_ = framer.WritePing(false, [8]byte{}) // whose answer shows that the GOAWAY has been read
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
				if ping, ok := frame.(*http2.PingFrame); ok && ping.IsAck() {
					turnedAway <- struct{}{}
				}
			}
		},
	}
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()

	c := newClient(dialer{guard: models.Guard{Allowed: loopback}}, poolOptions{tls: defaultTLS(), idle: 16, hosts: 1})
	c.negotiating.TLSClientConfig.RootCAs = x509.NewCertPool()
	c.negotiating.TLSClientConfig.RootCAs.AddCert(server.Certificate())
	// The GOAWAY races with the request. Here it always wins.
	c.closeIdle() // which has net/http fill in TLSNextProto
	startHTTP2 := c.negotiating.TLSNextProto[http2.NextProtoTLS]
	c.negotiating.TLSNextProto[http2.NextProtoTLS] = func(authority string, conn *tls.Conn) http.RoundTripper {
		started := startHTTP2(authority, conn)
		<-turnedAway
		return started
	}

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL, nil)
	require.NoError(t, err)
	_, err = c.do(request, []byte("{}")) //nolint:bodyclose // There is no response.
	require.Error(t, err)
	assert.Equal(t, "the receiver ended the HTTP/2 connection or stream before answering", describe(ctx, err, 0))
	assert.LessOrEqual(t, connections.Load(), int64(maxDials+maxRequests-1))
}
