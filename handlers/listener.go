package handlers

import (
	"context"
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
//
// Closing the listener also ends the connections that have sent nothing yet. Browsers and connection
// pools open such spares, and the server's shutdown would wait for each to time out.
func Linger(listener net.Listener) net.Listener {
	open, cancel := context.WithCancel(context.Background())
	return lingerListener{Listener: listener, open: open, cancel: cancel}
}

type lingerListener struct {
	net.Listener
	open   context.Context
	cancel context.CancelFunc
}

func (l lingerListener) Close() error {
	l.cancel()
	return l.Listener.Close()
}

func (l lingerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &lingerConn{TCPConn: tcp, keep: context.AfterFunc(l.open, func() { _ = tcp.CloseRead() })}, err
	}
	return conn, err
}

type lingerConn struct {
	*net.TCPConn
	// keep lets the connection outlast the listener.
	keep func() bool
}

func (c *lingerConn) Read(buffer []byte) (int, error) {
	defer c.keep()
	return c.TCPConn.Read(buffer)
}

func (c *lingerConn) Close() error {
	c.keep()
	// The connection is over whatever these return.
	_ = c.CloseWrite()
	time.AfterFunc(lingerTime, func() { _ = c.TCPConn.Close() })
	go func() {
		_, _ = io.CopyN(io.Discard, c.TCPConn, lingerBytes)
		_ = c.TCPConn.Close()
	}()
	return nil
}
