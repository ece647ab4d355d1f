package handlers

import (
	"container/list"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"
)

const (
	lingerTime  = 2 * time.Second
	lingerBytes = 64 << 20
)

// A clientConn holds one of its listener's places until its descriptor is closed. It is idle while a Read waits,
// which covers a client that stops halfway through a request, and one that does not hang up.
type clientConn struct {
	*net.TCPConn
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
	c := &clientConn{TCPConn: tcp, listener: listener}
	c.keep = context.AfterFunc(listener.listening, func() { _ = tcp.CloseRead() })
	c.beginIdle()
	return c
}

func (c *clientConn) Read(buffer []byte) (int, error) {
	defer c.keep()
	c.beginIdle()
	n, err := c.TCPConn.Read(buffer)
	if madeWay := c.endIdle(); madeWay {
		return 0, io.EOF // a request that came just now could not be answered, so it must not be carried out
	}
	return n, err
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
