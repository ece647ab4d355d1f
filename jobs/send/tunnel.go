package send

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/proxy"
)

// askHTTP asks an HTTP proxy for a tunnel. net/http would ask for the URL's host name, and for plain HTTP not at all.
func (p *Proxy) askHTTP(ctx context.Context, conn net.Conn, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if p.login != nil {
		password, _ := p.login.Password()
		login := base64.StdEncoding.EncodeToString([]byte(p.login.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	inTime := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var response *http.Response
	err := request.Write(conn)
	if err == nil {
		//nolint:bodyclose // Its body is the tunnel.
		response, err = http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxResponse)), request)
	}
	switch {
	case !inTime(): // a proxy says nothing while it waits for a receiver
		return errTunnelTimeout
	case err != nil:
		return errProxyProtocol
	case response.StatusCode == http.StatusProxyAuthRequired, response.StatusCode == http.StatusUnauthorized:
		return errProxyLogin // tinyproxy answers a wrong password with 401
	case response.StatusCode/100 != 2:
		return tunnelError("it answered " + statusText(response.StatusCode))
	}
	return nil
}

// askSOCKS asks a SOCKS5 server for a tunnel. It calls asking once the server has let Doorstep in.
func (p *Proxy) askSOCKS(ctx context.Context, conn net.Conn, target string, asking func()) error {
	var login *proxy.Auth
	if p.login != nil {
		password, _ := p.login.Password()
		login = &proxy.Auth{User: p.login.Username(), Password: password}
	}
	watched := &socksConn{Conn: conn, asking: asking}
	socks, err := proxy.SOCKS5("tcp", p.address(), login, watched)
	timed, ok := socks.(proxy.ContextDialer)
	if err != nil || !ok {
		return errProxyProtocol
	}
	if _, err = timed.DialContext(ctx, "tcp", target); err == nil {
		return nil
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	reply, isReply := strings.CutPrefix(err.Error(), "unknown error ") // the library's name for every refusal
	timedOut := ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case isReply:
		return tunnelError(reply)
	case watched.asked && timedOut:
		return errTunnelTimeout
	case watched.asked:
		return tunnelError("it gave no reason")
	case timedOut:
		return fmt.Errorf("%w: it does not answer", errProxyUnreachable)
	case strings.Contains(err.Error(), "authentication"), strings.Contains(err.Error(), "username/password"):
		return errProxyLogin
	}
	return errProxyProtocol
}

// A socksConn lends the library a connection, and notes how far it got there, which its errors do not say.
type socksConn struct {
	net.Conn
	asking         func()
	greeted, asked bool
}

func (c *socksConn) Dial(_, _ string) (net.Conn, error) { return c, nil }

// Write sees the greeting, any login and the request. The first and last start with the version.
func (c *socksConn) Write(message []byte) (int, error) {
	const version = 5
	if c.greeted && message[0] == version {
		c.asked = true
		c.asking()
	}
	c.greeted = true
	return c.Conn.Write(message)
}
