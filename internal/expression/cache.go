package expression

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// The cache is bounded both in programs and in the sum of their sizes.
const (
	mostPrograms = 8192
	mostSize     = 512 << 10
)

var programs = newCache()

// A cache keeps compiled expressions by their source.
type cache struct {
	mu     sync.Mutex
	recent *simplelru.LRU[string, *program]
	size   int
}

func newCache() *cache {
	c := &cache{}
	c.recent, _ = simplelru.NewLRU(mostPrograms, func(_ string, p *program) { c.size -= p.size }) // it fails only for a size below 1
	return c
}

// has reports whether a source needs no compiling.
func (c *cache) has(source string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return source == "" || c.recent.Contains(source)
}

func (c *cache) get(source string) (*program, error) {
	c.mu.Lock()
	kept, found := c.recent.Get(source)
	c.mu.Unlock()
	if found {
		return kept, nil
	}
	compiled, err := compile(source)
	if err == nil {
		c.add(source, compiled)
	}
	return compiled, err
}

func (c *cache) add(source string, compiled *program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.Remove(source)
	c.recent.Add(source, compiled)
	for c.size += compiled.size; c.size > mostSize; {
		c.recent.RemoveOldest()
	}
}
