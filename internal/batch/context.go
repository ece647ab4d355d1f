package batch

import "context"

// DoContext is Do for a caller that stops waiting when ctx ends. Its part of the trip is made all the same.
func (g *Group[In, Out]) DoContext(ctx context.Context, in In) (Out, error) {
	call := g.Start(in)
	over := make(chan struct{})
	go func() {
		call.done.Wait()
		close(over)
	}()
	select {
	case <-over:
		return call.Wait()
	case <-ctx.Done():
		var none Out
		return none, ctx.Err()
	}
}
