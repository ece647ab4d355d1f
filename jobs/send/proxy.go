package send

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"doorstep/models"
)

// The ways in which a proxy fails that are Doorstep's own fault. Customers read them, so they name no address.
const (
	errProxyUnreachable proxyError = "Doorstep cannot reach its egress proxy"
	errProxyUntrusted   proxyError = "Doorstep does not trust its egress proxy's certificate"
	errProxyLogin       proxyError = "the egress proxy refuses Doorstep's credentials"
	errProxyProtocol    proxyError = "Doorstep's egress proxy does not answer as a proxy of its kind"
)

type proxyError string

func (e proxyError) Error() string { return string(e) }

// A tunnelError says why a proxy that works did not connect to a receiver.
type tunnelError string

func (e tunnelError) Error() string { return "the egress proxy could not connect: " + string(e) }

const errTunnelTimeout tunnelError = "timeout"

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

// A Proxy carries every connection in a tunnel. It is asked for addresses and never for names, so what the guard
// checked is what it connects to.
type Proxy struct {
	scheme, host, port string
	login              *url.Userinfo
}

// ParseProxy reads a proxy's URL. Its errors quote none of it.
func ParseProxy(text string) (*Proxy, error) {
	u, err := url.Parse(text)
	if err != nil || proxyPorts[u.Scheme] == "" || u.Hostname() == "" || len(u.Path) > 1 || u.RawQuery+u.Fragment != "" {
		return nil, errors.New("must be http://, https:// or socks5://, then any user:password@ and host:port; " +
			"percent-encode the password's punctuation")
	}
	proxy := &Proxy{scheme: u.Scheme, host: u.Hostname(), port: cmp.Or(u.Port(), proxyPorts[u.Scheme]), login: u.User}
	if port, err := strconv.ParseUint(proxy.port, 10, 16); err != nil || port == 0 {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	return proxy, nil
}

func (p *Proxy) address() string { return net.JoinHostPort(p.host, p.port) }

// String leaves out the credentials.
func (p *Proxy) String() string { return p.scheme + "://" + p.address() }

// Inspect checks that the proxy answers and takes the credentials, by asking it for a tunnel to itself.
func (p *Proxy) Inspect(ctx context.Context) []models.Finding {
	const check = "Egress proxy"
	if p == nil {
		return nil
	}
	conn, err := p.tunnel(ctx, p.address(), connectTimeout)
	_, isFault := errors.AsType[proxyError](err)
	switch {
	case isFault || errors.Is(err, errTunnelTimeout):
		return []models.Finding{models.Found(check, "%s: %v", p, err).
			Needs(models.Failure, "check DOORSTEP_EGRESS_PROXY, and that the proxy runs and lets this machine in")}
	case err != nil: // many proxies rightly refuse that tunnel
		return []models.Finding{models.Found(check, "%s answers, with no objection to the credentials; "+
			"it opens no tunnel to itself, so send an endpoint a test", p)}
	}
	_ = conn.Close()
	return []models.Finding{models.Found(check, "%s lets Doorstep in and opens tunnels", p)}
}

// connectByProxy tries the addresses that pass the guard in turn. IPv4 goes first, since the resolver's order follows
// this machine's routes and not the proxy's.
func (d dialer) connectByProxy(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, error) {
	addresses = slices.Clone(addresses)
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	deadline := time.Now().Add(connectTimeout)
	var refusal, failure error
	for i, address := range addresses {
		if err := d.guard.Check(address, d.plainHTTP); err != nil {
			refusal = cmp.Or(refusal, err)
			continue
		}
		share := time.Until(deadline) / time.Duration(len(addresses)-i)
		if share <= 0 {
			break
		}
		conn, err := d.proxy.tunnel(ctx, net.JoinHostPort(address.WithZone("").String(), port), max(share, minAddressTime))
		if _, mayTryNext := errors.AsType[tunnelError](err); !mayTryNext {
			return conn, err
		}
		failure = cmp.Or(failure, err)
	}
	return nil, cmp.Or[error](failure, refusal, errNoAddress)
}

// tunnel returns a connection to the target, a proxyError or a tunnelError. The proxy has the wait to open it.
func (p *Proxy) tunnel(ctx context.Context, target string, wait time.Duration) (net.Conn, error) {
	progress := progressOf(ctx)
	progress.reachingProxy.Store(true)
	conn, err := p.reach(ctx)
	if err != nil {
		return nil, err
	}
	asking := func() { progress.reachingProxy.Store(false) }
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if p.scheme == "socks5" {
		err = p.askSOCKS(ctx, conn, target, asking)
	} else {
		asking()
		err = p.askHTTP(ctx, conn, target)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// reach connects to the proxy itself, which the operator chose and the guard does not judge.
func (p *Proxy) reach(ctx context.Context) (conn net.Conn, err error) {
	tcp := &net.Dialer{Timeout: connectTimeout}
	if p.scheme == "https" {
		secure := tls.Dialer{NetDialer: tcp, Config: &tls.Config{MinVersion: tls.VersionTLS12}}
		conn, err = secure.DialContext(ctx, "tcp", p.address())
	} else {
		conn, err = tcp.DialContext(ctx, "tcp", p.address())
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, fmt.Errorf("%w: %w", errProxyUntrusted, err)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errProxyUnreachable, err)
	}
	return conn, nil
}
