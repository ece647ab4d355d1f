package handlers

import (
	"container/list"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"doorstep/internal/bell"
	"doorstep/models"
)

const (
	// idleAfter is how long a client must have kept the server waiting before its connection can make way.
	// Until then its request may be on the way.
	idleAfter = 100 * time.Millisecond
	// A new client waits placePatience for a place, and looks for one every placeCheck.
	placePatience = 2 * idleAfter
	placeCheck    = 2 * time.Millisecond
	// mostRefusals is how many connections are kept for telling clients that there is no room.
	mostRefusals = 16
	acceptPause  = 50 * time.Millisecond
)

var errNoRoom = models.Unavailable("overloaded", "every connection that this process can hold is in use; try again shortly")

// LimitClients returns a TCP listener that has no more than most connections open. At that number the one that has
// been idle longest makes way for a new one, which gets a 503 if none is idle. Accept fails only after Close.
//
// Closing the listener also ends the connections that have sent nothing yet. Browsers and connection
// pools open such spares, and the server's shutdown would wait for each to time out.
func LimitClients(listener net.Listener, most int, log *slog.Logger) net.Listener {
	refusals := max(min(most/4, mostRefusals), 1)
	l := &clientListener{
		Listener: listener,
		log:      log,
		places:   most - refusals - 1, // one more is open while it waits for a place
		refusing: make(chan struct{}, refusals),
		fullLog:  rate.Sometimes{Interval: time.Minute},
		errorLog: rate.Sometimes{Interval: time.Minute},
	}
	l.listening, l.stop = context.WithCancel(context.Background())
	return l
}

type clientListener struct {
	net.Listener
	log               *slog.Logger
	fullLog, errorLog rate.Sometimes
	listening         context.Context
	stop              context.CancelFunc
	places            int
	refusing          chan struct{}

	mu    sync.Mutex
	taken int
	// idle has each *clientConn that waits for its client to send, longest first.
	idle list.List
	// wantedSince is when a new client first found no place, or zero if one has been freed or promised since.
	wantedSince time.Time
}

func (l *clientListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

func (l *clientListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		tcp, isTCP := conn.(*net.TCPConn)
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case err != nil:
			// The server would end at any error, and a lack of descriptors passes.
			l.errorLog.Do(func() { l.log.Error("could not accept a connection", "error", err) })
			if !l.closeLongestIdle() {
				bell.Sleep(l.listening.Done(), acceptPause)
			}
		case !isTCP:
			return conn, nil
		case l.awaitPlace():
			return newClientConn(tcp, l), nil
		default:
			l.refusing <- struct{}{}
			go func() {
				refuse(tcp)
				<-l.refusing
			}()
		}
	}
}

// awaitPlace takes a place for a new connection. Once one client has waited in vain, those behind it do not wait.
func (l *clientListener) awaitPlace() bool {
	for {
		taken, wantedFor := l.takePlace()
		if taken {
			return true
		}
		l.fullLog.Do(func() {
			l.log.Warn("too many connections: idle ones are closed, or new ones refused; raise the limit on open files",
				"connections", l.places)
		})
		if l.closeLongestIdle() {
			continue
		}
		if wantedFor > placePatience {
			return false
		}
		time.Sleep(placeCheck)
	}
}

func (l *clientListener) takePlace() (taken bool, wantedFor time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken < l.places {
		l.taken++
		return true, 0
	}
	if l.wantedSince.IsZero() {
		l.wantedSince = time.Now()
	}
	return false, time.Since(l.wantedSince)
}

func (l *clientListener) freePlace() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken--
	l.wantedSince = time.Time{}
}

// promisePlace reports whether a place is wanted. If so the caller must close its connection, which new clients wait for.
func (l *clientListener) promisePlace() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := !l.wantedSince.IsZero()
	l.wantedSince = time.Time{}
	return wanted
}

// closeLongestIdle reports whether there was an idle connection to close.
func (l *clientListener) closeLongestIdle() bool {
	longest := l.takeLongestIdle()
	if longest != nil {
		longest.end()
	}
	return longest != nil
}

func (l *clientListener) takeLongestIdle() *clientConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	for entry := l.idle.Front(); entry != nil; entry = entry.Next() {
		conn, _ := entry.Value.(*clientConn)
		if time.Since(conn.idleSince) < idleAfter {
			break
		}
		if !conn.hasInput() {
			conn.madeWay = true
			return conn
		}
	}
	return nil
}

// refuse answers a connection's first request with errNoRoom, and closes it. Errors only mean that the client has gone.
func refuse(conn *net.TCPConn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(idleAfter))
	// Clients drop an answer that comes before they have asked.
	_, _ = conn.Read(make([]byte, 1))
	_ = conn.SetDeadline(time.Now().Add(idleAfter))
	problem := problemOf(errNoRoom)
	body, err := json.Marshal(problem)
	if err != nil {
		return
	}
	_, _ = fmt.Fprintf(conn,
		"HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %d\r\nRetry-After: %s\r\nConnection: close\r\n\r\n%s",
		problem.Status, problem.Title, problemType, len(body), problem.headers.Get("Retry-After"), body)
	_ = conn.CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}
