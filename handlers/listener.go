package handlers

import (
	"io"
	"net"
	"time"
)

const (
	lingerTime  = 2 * time.Second
	lingerBytes = 64 << 20
)

// Linger makes a listener's connections read on for a moment when they are closed. Closing with a
// refused body still arriving would reset the connection, and the client would lose the answer that says why.
func Linger(listener net.Listener) net.Listener { return lingerListener{listener} }

type lingerListener struct{ net.Listener }

func (l lingerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return lingerConn{tcp}, err
	}
	return conn, err
}

type lingerConn struct{ *net.TCPConn }

func (c lingerConn) Close() error {
	// The connection is over whatever these return.
	_ = c.CloseWrite()
	time.AfterFunc(lingerTime, func() { _ = c.TCPConn.Close() })
	go func() {
		_, _ = io.CopyN(io.Discard, c.TCPConn, lingerBytes)
		_ = c.TCPConn.Close()
	}()
	return nil
}
