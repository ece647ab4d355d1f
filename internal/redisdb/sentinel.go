package redisdb

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
)

// dialNode connects over TLS to a node behind Sentinel. Its certificate may be its own, for the name that
// was dialled, or one that all nodes share, for the first sentinel's name. go-redis would take only the second.
func dialNode(shared *tls.Config) func(ctx context.Context, network, address string) (net.Conn, error) {
	own := shared.Clone()
	own.ServerName = ""
	limit := &net.Dialer{Timeout: replyTimeout}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&tls.Dialer{NetDialer: limit, Config: own}).DialContext(ctx, network, address)
		if misnamed, ok := errors.AsType[x509.HostnameError](err); ok && misnamed.Certificate.VerifyHostname(shared.ServerName) == nil {
			return (&tls.Dialer{NetDialer: limit, Config: shared}).DialContext(ctx, network, address)
		}
		return conn, err
	}
}
