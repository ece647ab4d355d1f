package handlers

import (
	"container/list"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gofiber/fiber/v2"
)

const (
	lingerTime  = 2 * time.Second
	lingerBytes = 64 << 20
)

// A clientConn holds one of its listener's places until its descriptor is closed. It is idle while a Read waits
// for the client, which covers one that stops halfway through a request, and one that does not hang up.
type clientConn struct {
	*net.TCPConn
	socket   syscall.RawConn
	listener *clientListener
	// keep lets the connection outlast the listener.
	keep  func() bool
	ended sync.Once

	// The listener's mutex guards these.
	idleEntry *list.Element
	idleSince time.Time
	madeWay   bool
}

func newClientConn(tcp *net.TCPConn, listener *clientListener) *clientConn {
	socket, _ := tcp.SyscallConn() // it fails only for a nil connection
	c := &clientConn{TCPConn: tcp, socket: socket, listener: listener}
	c.keep = context.AfterFunc(listener.listening, func() { _ = tcp.CloseRead() })
	return c
}

// Read takes bytes only while the connection is not listed as idle. So whatever an idle one's client has sent
// is still in the socket, where hasInput finds it however far behind this process is.
func (c *clientConn) Read(buffer []byte) (n int, err error) {
	defer c.keep()
	waitErr := c.socket.Read(func(socket uintptr) (done bool) {
		if madeWay := c.endIdle(); madeWay {
			n, err = 0, nil // a request that came just now could not be answered, so it must not be carried out
			return true
		}
		n, err = syscall.Read(int(socket), buffer)
		if errors.Is(err, syscall.EAGAIN) {
			c.beginIdle()
			return false
		}
		return true
	})
	switch {
	case waitErr != nil:
		c.endIdle()
		return 0, waitErr
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0 && len(buffer) > 0:
		return 0, io.EOF
	}
	return n, nil
}

// hasInput reports whether the client has sent something that has not been read.
func (c *clientConn) hasInput() (found bool) {
	_ = c.socket.Control(func(socket uintptr) { // a closed connection has none
		n, _, _ := syscall.Recvfrom(int(socket), make([]byte, 1), syscall.MSG_PEEK)
		found = n > 0
	})
	return found
}

func (c *clientConn) beginIdle() {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.idleEntry == nil {
		c.idleEntry = c.listener.idle.PushBack(c)
		c.idleSince = time.Now()
	}
}

func (c *clientConn) endIdle() (madeWay bool) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.idleEntry != nil {
		c.listener.idle.Remove(c.idleEntry)
		c.idleEntry = nil
	}
	return c.madeWay
}

// Close reads on for a moment. Closing with a refused body still arriving would reset the connection,
// and the client would lose the answer that says why.
func (c *clientConn) Close() error {
	c.keep()
	// The connection is over whatever these return.
	_ = c.CloseWrite()
	timeout := time.AfterFunc(lingerTime, c.end)
	go func() {
		_, _ = io.CopyN(io.Discard, c, lingerBytes)
		timeout.Stop()
		c.end()
	}()
	return nil
}

// end closes the descriptor and gives up the place.
func (c *clientConn) end() {
	c.ended.Do(func() {
		_ = c.TCPConn.Close()
		c.listener.freePlace()
	})
	c.endIdle()
}

// closeIfWanted ends a connection after its answer if a new client needs the place. Otherwise clients that are
// never idle for long would keep all others out.
func closeIfWanted(c *fiber.Ctx) error {
	err := c.Next()
	if conn, ok := c.Context().Conn().(*clientConn); ok && conn.listener.promisePlace() {
		c.Context().SetConnectionClose()
	}
	return err
}
