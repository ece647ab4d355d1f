package send

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"doorstep/models"
)

const (
	connectTimeout = 5 * time.Second
	// minAddressTime is the least that one of several addresses gets of connectTimeout.
	minAddressTime = 2 * time.Second
	// headStart is how long the preferred family of addresses is tried alone.
	headStart = 300 * time.Millisecond
)

var errNoAddress = &net.DNSError{Err: "no address", IsNotFound: true}

// A dialer opens connections that pass the guard. It looks the host up itself because net.Dialer has one timeout for
// that and for connecting, all of which a silent nameserver uses up before the next is asked.
type dialer struct {
	guard     models.Guard
	plainHTTP bool
	// proxy is nil for direct connections.
	proxy *Proxy
	// opened, if set, is given each connection and returns the one to use.
	opened func(net.Conn) net.Conn
}

func (d dialer) forScheme(scheme string) dialer {
	d.plainHTTP = scheme == "http"
	return d
}

func (d dialer) dial(ctx context.Context, _, hostPort string) (net.Conn, error) {
	progress := progressOf(ctx)
	if progress.dials.Add(1) > maxDials {
		return nil, errReplay
	}
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	progress.lookingUp.Store(true)
	addresses, err := d.guard.Lookup(ctx, host)
	if err != nil {
		return nil, err
	}
	progress.lookingUp.Store(false)
	connect := d.connect
	if d.proxy != nil {
		connect = d.connectByProxy
	}
	conn, err := connect(ctx, addresses, port)
	if err != nil {
		return nil, err
	}
	if d.opened != nil {
		conn = d.opened(conn)
	}
	return readToEndConn{conn}, nil
}

// connect races IPv6 and IPv4, since a host may publish addresses of a family that does not reach it.
func (d dialer) connect(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	isPreferred := func(address netip.Addr) bool { return address.Is4() == addresses[0].Is4() }
	others := slices.DeleteFunc(slices.Clone(addresses), isPreferred)
	if len(others) == 0 {
		return d.connectInTurn(ctx, addresses, port)
	}
	preferred := slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return !isPreferred(address) })

	preferredFailed := make(chan struct{})
	fallback := make(chan net.Conn, 1)
	go func() {
		select {
		case <-time.After(headStart):
		case <-preferredFailed:
		case <-ctx.Done():
		}
		conn, err := d.connectInTurn(ctx, others, port)
		if err == nil {
			cancel() // which ends the other's try
		}
		fallback <- conn
	}()
	conn, err := d.connectInTurn(ctx, preferred, port)
	if err == nil {
		cancel()
		if spare := <-fallback; spare != nil {
			_ = spare.Close()
		}
		return conn, nil
	}
	close(preferredFailed)
	if conn := <-fallback; conn != nil {
		return conn, nil
	}
	return nil, err
}

// connectInTurn shares the time that ctx has left among the addresses. If all fail, it returns the first one's error.
func (d dialer) connectInTurn(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, error) {
	deadline, _ := ctx.Deadline()
	var firstErr error
	for i, address := range addresses {
		if err := d.guard.Check(address, d.plainHTTP); err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		share := time.Until(deadline) / time.Duration(len(addresses)-i)
		tcp := net.Dialer{Timeout: max(share, minAddressTime)}
		// The dial is to the address that was checked, so a name cannot change its answer in between.
		conn, err := tcp.DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port))
		if err == nil {
			return conn, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, cmp.Or[error](firstErr, errNoAddress)
}

// A readToEndConn leaves it to Read to tell that the receiver has gone. A receiver may answer and close without reading
// a large body, and net/http drops an answer that it has not yet read when a write fails.
type readToEndConn struct{ net.Conn }

func (c readToEndConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if err != nil && (errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)) {
		return len(data), nil
	}
	return n, err
}
