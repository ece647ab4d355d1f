package faults

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"doorstep/internal/bell"
	h "doorstep/tests/harness"
)

// Each receiver fails an attempt, and the delivery then arrives at the URL that replaces it.
func TestMisbehavingReceivers(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE set the trusted roots")
	}
	tomorrow := time.Now().Add(24 * time.Hour)
	good, expired := newCertificate(t, "127.0.0.1", tomorrow), newCertificate(t, "127.0.0.1", time.Now().Add(-time.Hour))
	misnamed, unknown := newCertificate(t, "127.0.0.2", tomorrow), newCertificate(t, "127.0.0.1", tomorrow)
	server := h.Serve(t, h.Env{"SSL_CERT_FILE": writeRoots(t, good, expired, misnamed)})
	hugeHeaders := h.StatusWithHeader(200, "X-Filler", strings.Repeat("x", 200<<10))

	for name, c := range map[string]struct{ url, words string }{
		"drips its headers":      {rawReceiver(t, drip("HTTP/1.1 200 OK\r\nX-Filler: ")), "timeout: no answer within 4 s"},
		"drips an error's body":  {rawReceiver(t, drip("HTTP/1.1 502 Bad Gateway\r\n\r\n")), "the receiver answered 502 Bad Gateway"},
		"huge headers":           {h.NewReceiver(t, hugeHeaders).URL, "the response's headers are larger than 64 KiB"},
		"resets":                 {rawReceiver(t, func(conn *net.TCPConn) { _ = conn.SetLinger(0) }), "the receiver reset the connection before answering"},
		"hangs up":               {rawReceiver(t, say("")), "the receiver closed the connection before answering"},
		"hangs up mid-headers":   {rawReceiver(t, say("HTTP/1.1 200 OK\r\nX-Filler: x\r\n")), "the receiver closed the connection before answering"},
		"speaks no HTTP":         {rawReceiver(t, say("220 mail ready\r\n")), "the receiver's answer is not valid HTTP"},
		"contradicts itself":     {rawReceiver(t, say("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n")), "the receiver's answer is not valid HTTP"},
		"unknown coding":         {rawReceiver(t, say("HTTP/1.1 200 OK\r\nTransfer-Encoding: rot13\r\n\r\n")), "the receiver's answer is not valid HTTP"},
		"listens nowhere":        {"http://" + h.FreeAddr(), "connection refused: nothing is listening at that address and port"},
		"speaks no TLS":          {strings.Replace(h.NewReceiver(t).URL, "http:", "https:", 1), "TLS: the receiver does not speak HTTPS on that port"},
		"expired certificate":    {tlsReceiver(t, expired, h.Status(200), nil), "TLS: the certificate has expired or is not valid yet"},
		"another's certificate":  {tlsReceiver(t, misnamed, h.Status(200), nil), "TLS: the certificate is for another host name"},
		"untrusted certificate":  {tlsReceiver(t, unknown, h.Status(200), nil), "TLS: the certificate is not from a trusted authority, or its chain is incomplete"},
		"HTTP/2 huge headers":    {tlsReceiver(t, good, hugeHeaders, nil), "the receiver's answer is not valid HTTP/2, or its headers are larger than 64 KiB"},
		"HTTP/2 stream is reset": {tlsReceiver(t, good, h.HangUp, nil), "the receiver ended the HTTP/2 connection or stream before answering"},
		"HTTP/2 goes away":       {tlsReceiver(t, good, nil, goAway(1)), "the receiver ended the HTTP/2 connection or stream before answering"},
		"HTTP/2 takes nothing":   {tlsReceiver(t, good, nil, goAway(0)), "the receiver ended the HTTP/2 connection or stream before answering|timeout: no answer within 4 s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, mended := h.NewClient(t, server.URL, h.AdminKey).NewApp(h.RetriesWithTimeout(4, 1, 1, 1, 1)), h.NewReceiver(t)
			endpoint := app.AddEndpoint(c.url)
			id := app.Publish("invoice.paid", `{}`)
			assert.Regexp(t, "^("+c.words+")$", app.WaitLog(id, 1).Log[0].Error)
			app.UpdateEndpoint(endpoint, h.JSON{"url": mended.URL})
			app.WaitStatus(id, "delivered")
			assert.Equal(t, []string{id}, mended.EventIDs())
		})
	}
}

// rawReceiver reads a request, lets answer write what it likes, and closes the connection.
func rawReceiver(t *testing.T, answer func(*net.TCPConn)) string {
	return h.NewReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if tcp, ok := conn.(*net.TCPConn); assert.NoError(t, err) && ok {
			defer tcp.Close()
			answer(tcp)
		}
	}).URL
}

func say(text string) func(*net.TCPConn) {
	return func(conn *net.TCPConn) { _, _ = io.WriteString(conn, text) }
}

// drip adds a byte to its opening now and then, until the caller gives up.
func drip(opening string) func(*net.TCPConn) {
	return func(conn *net.TCPConn) {
		for _, err := io.WriteString(conn, opening); err == nil && bell.Sleep(nil, 100*time.Millisecond); {
			_, err = io.WriteString(conn, "x")
		}
	}
}

// tlsReceiver speaks HTTP/2, through handler or, with frames, by hand.
func tlsReceiver(t *testing.T, certificate tls.Certificate, handler http.HandlerFunc, frames func(*http.Server, *tls.Conn, http.Handler)) string {
	receiver := httptest.NewUnstartedServer(handler)
	receiver.EnableHTTP2, receiver.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	if frames != nil {
		receiver.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){http2.NextProtoTLS: frames}
	}
	receiver.StartTLS()
	t.Cleanup(receiver.Close)
	return receiver.URL
}

// goAway reads a request, says that the given stream is the last that it took, and leaves.
func goAway(lastStream uint32) func(*http.Server, *tls.Conn, http.Handler) {
	return func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		framer := http2.NewFramer(conn, conn)
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface))) // ReadFrame reports a failure.
		_ = framer.WriteSettings()
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			if data, ok := frame.(*http2.DataFrame); ok && data.StreamEnded() {
				_ = framer.WriteGoAway(lastStream, http2.ErrCodeNo, nil)
				_ = conn.CloseWrite()
			}
		}
	}
}

// newCertificate returns a self-signed certificate for an address.
func newCertificate(t *testing.T, address string, until time.Time) tls.Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(address)}, NotBefore: until.Add(-48 * time.Hour), NotAfter: until}
	template.Subject.CommonName = rand.Text()
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}

func writeRoots(t *testing.T, certificates ...tls.Certificate) (path string) {
	t.Helper()
	var roots []byte
	for _, certificate := range certificates {
		roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})...)
	}
	path = filepath.Join(t.TempDir(), "roots.pem")
	require.NoError(t, os.WriteFile(path, roots, 0o600))
	return path
}
