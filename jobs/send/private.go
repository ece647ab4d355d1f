package send

import (
	"crypto/sha256"
	"crypto/x509"
	"net"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"doorstep/models"
)

const (
	// maxPrivatePools is for how many endpoints a process keeps connections of their own.
	maxPrivatePools = 1024
	// privateHosts is how many hosts such an endpoint's clients remember: it has one URL.
	privateHosts = 1
)

// A routeKey names one endpoint, as it is between two changes of its URL or of a sealed part.
type routeKey struct {
	sealedFor   string
	urlRevision int32
	sealed      [sha256.Size]byte
}

func keyOf(route *models.Route, sealed []byte) routeKey {
	return routeKey{sealedFor: route.SealedFor, urlRevision: route.URLRevision, sealed: sha256.Sum256(sealed)}
}

// privatePools gives each endpoint with OAuth2 or TLS connections and TLS sessions that no other uses: they carry
// its identity, and its trust, to whoever uses them next. net/http bounds each pool alone, so this counts them all.
type privatePools struct {
	dialer  dialer
	maxIdle int

	mu          sync.Mutex
	recent      *simplelru.LRU[routeKey, *privatePool]
	connections int
	attempts    int
}

// A privatePool is one endpoint's. The mutex of privatePools guards all but its pool.
type privatePool struct {
	*pool
	connections map[net.Conn]struct{}
	attempts    int
	evicted     bool
}

func newPrivatePools(d dialer, maxIdle int) *privatePools {
	p := &privatePools{dialer: d, maxIdle: maxIdle}
	p.recent, _ = simplelru.NewLRU(maxPrivatePools, func(_ routeKey, own *privatePool) { // only a size below 1 fails
		own.evicted = true
		p.closeIfDone(own)
	})
	return p
}

// acquire returns the route's pool for an attempt, which must release it.
func (p *privatePools) acquire(route *models.Route, settings *models.TLS) (*privatePool, error) {
	key := keyOf(route, route.SealedTLS)
	if own := p.use(key, nil); own != nil {
		return own, nil
	}
	config, err := tlsConfig(settings, x509.NewCertPool()) // slow, so not under the mutex
	if err != nil {
		return nil, err
	}
	own := &privatePool{connections: map[net.Conn]struct{}{}}
	counting := p.dialer
	counting.opened = func(conn net.Conn) net.Conn { return p.count(own, conn) }
	own.pool = newPool(counting, poolOptions{tls: config, idle: 2 * p.maxIdle, hosts: privateHosts})
	return p.use(key, own), nil
}

// use counts an attempt on the key's pool. If there is none, fresh becomes it.
func (p *privatePools) use(key routeKey, fresh *privatePool) *privatePool {
	p.mu.Lock()
	defer p.mu.Unlock()
	own, found := p.recent.Get(key)
	if !found {
		if fresh == nil {
			return nil
		}
		own = fresh
		p.recent.Add(key, own)
	}
	own.attempts++
	p.attempts++
	return own
}

// release ends an attempt, and evicts the pools that were used longest ago while too many connections are idle.
func (p *privatePools) release(own *privatePool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own.attempts--
	p.attempts--
	p.closeIfDone(own)
	for p.connections-p.attempts > p.maxIdle && p.recent.Len() > 0 {
		p.recent.RemoveOldest()
	}
}

func (p *privatePools) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent.Purge()
}

func (p *privatePools) closeIfDone(own *privatePool) {
	if !own.evicted || own.attempts > 0 {
		return
	}
	for conn := range own.connections {
		go conn.Close() // closing a tunnel over TLS can wait
	}
	p.connections -= len(own.connections)
	clear(own.connections)
}

// count notes a new connection until it is closed.
func (p *privatePools) count(own *privatePool, conn net.Conn) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	own.connections[conn] = struct{}{}
	p.connections++
	p.closeIfDone(own) // a dial can outlast its attempt
	return countedConn{Conn: conn, forget: func() { p.forget(own, conn) }}
}

func (p *privatePools) forget(own *privatePool, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, counted := own.connections[conn]; counted {
		delete(own.connections, conn)
		p.connections--
	}
}

type countedConn struct {
	net.Conn
	forget func()
}

func (c countedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
