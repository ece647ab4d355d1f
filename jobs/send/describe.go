package send

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"doorstep/models"
)

// isShortage reports whether a failure is this machine's own, and says nothing of the receiver.
func isShortage(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return strings.Contains(dns.Err, syscall.EMFILE.Error())
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOBUFS)
}

// ownFault returns the cause of a failure that is Doorstep's own, or nothing.
func ownFault(err error) string {
	if isShortage(err) {
		return "Doorstep is short of file descriptors"
	}
	fault, _ := errors.AsType[proxyError](err)
	return string(fault)
}

// Those whom an attempt calls.
const (
	receiver    = "the receiver"
	tokenServer = "the token server"
)

func statusText(code int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
}

func describeStatus(who string, code int) string {
	text := who + " answered " + statusText(code)
	if code/100 == 3 {
		text += "; redirects are not followed"
	}
	return text
}

// describe puts a failure in words for the customer who reads the log. It leaves out our own addresses, and
// whatever the receiver sent: that can echo a header or the payload, and these words go to our log and to Redis.
func describe(ctx context.Context, err error, timeout time.Duration) string {
	if failure, ok := errors.AsType[tokenError](err); ok {
		if errors.Is(err, errFetchTimeout) {
			return fmt.Sprintf("OAuth2: no token: timeout: the token server gave no answer within %g s", timeout.Seconds())
		}
		return "OAuth2: no token: " + strings.ReplaceAll(describe(ctx, failure.cause, timeout), receiver, tokenServer)
	}
	if answer, ok := errors.AsType[answerError](err); ok {
		return answer.Error()
	}
	if tunnel, ok := errors.AsType[tunnelError](err); ok {
		return tunnel.Error()
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return "DNS: the host name does not exist"
		}
		return "DNS: the host name could not be looked up"
	}
	if words := describeTLS(err); words != "" {
		return "TLS: " + words
	}
	operation, _ := errors.AsType[*net.OpError](err)
	// net/http gives some of its errors no type. It puts the receiver's bytes in quotes.
	text, _, _ := strings.Cut(err.Error(), `"`)
	switch {
	case errors.Is(err, models.ErrNotPublic):
		return models.ErrNotPublic.Error()
	case errors.Is(err, models.ErrPlainHTTP):
		return models.ErrPlainHTTP.Error()
	case errors.Is(err, errLookupUnfinished):
		return fmt.Sprintf("DNS: the host name could not be looked up within %g s", timeout.Seconds())
	case ctx.Err() != nil:
		return fmt.Sprintf("timeout: no answer within %g s", timeout.Seconds())
	case operation != nil && operation.Op == "dial" && operation.Timeout():
		return fmt.Sprintf("timeout: could not connect within %g s", connectTimeout.Seconds())
	case strings.Contains(text, "TLS handshake timeout"):
		return fmt.Sprintf("timeout: the TLS handshake took more than %g s", connectTimeout.Seconds())
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused: nothing is listening at that address and port"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "the host cannot be reached"
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "the receiver reset the connection before answering"
	case strings.Contains(text, "GOAWAY"), isStreamReset(err), strings.Contains(text, "http2: client conn"):
		return "the receiver ended the HTTP/2 connection or stream before answering"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed),
		strings.Contains(text, "closed idle connection"):
		return "the receiver closed the connection before answering"
	case strings.Contains(text, "headers exceeded"), strings.Contains(text, "header list larger"):
		return "the response's headers are larger than 64 KiB"
	case strings.Contains(text, "connection error: "):
		return "the receiver's answer is not valid HTTP/2, or its headers are larger than 64 KiB"
	case strings.Contains(text, "malformed"), strings.Contains(text, "connection broken") && operation == nil:
		return "the receiver's answer is not valid HTTP"
	case operation != nil:
		text = operation.Err.Error()
	}
	return models.Readable(fmt.Sprintf("the request failed: %.200s", text))
}

// tlsNeeds is what a receiver must offer. A refusal of the handshake does not say which part is missing.
const tlsNeeds = "it must offer TLS 1.3, or TLS 1.2 with an ECDHE cipher suite (RSA key exchange is not supported)"

func describeTLS(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "the certificate has expired or is not valid yet"
	}
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		if len(mismatch.Certificate.DNSNames) == 0 && len(mismatch.Certificate.IPAddresses) == 0 {
			return "the certificate has no subject alternative name (SAN), and a common name is not enough; " +
				"reissue it with the host as a SAN"
		}
		return "the certificate is for another host name"
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "the certificate is not from a trusted authority, or its chain is incomplete"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the certificate is not valid"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the receiver does not speak HTTPS on that port"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "remote error" {
		return describeAlert(strings.TrimPrefix(operation.Err.Error(), "tls: "))
	}
	if !errors.Is(err, errHandshake) {
		return ""
	}
	switch {
	case strings.Contains(err.Error(), "unsupported protocol version"):
		return "the receiver's version of TLS is too old; " + tlsNeeds
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET): // as Windows refuses a handshake
		return "the receiver closed the connection during the handshake; " + tlsNeeds
	}
	return ""
}

// describeAlert explains the alert with which a receiver ended a handshake.
func describeAlert(alert string) string {
	refusal := "the receiver refused the handshake: " + alert
	switch alert {
	case "handshake failure": // TLS 1.2 also says this of a missing client certificate
		return refusal + "; " + tlsNeeds + ", and the endpoint must have any client certificate that it requires"
	case "protocol version not supported", "insufficient security level":
		return refusal + "; " + tlsNeeds
	case "certificate required":
		return refusal + "; it requires a client certificate"
	case "bad certificate", "unknown certificate authority", "expired certificate", "revoked certificate",
		"unsupported certificate", "unknown certificate":
		return refusal + "; it requires a client certificate that it accepts"
	case "unrecognized name":
		return refusal + "; it must have a certificate for the URL's host name"
	}
	return refusal
}
