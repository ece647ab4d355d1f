package turns

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestOneAppsCommitsDoNotAllComeBeforeAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line, started := New(1), make(chan string)
		var commits sync.WaitGroup
		for _, app := range []string{"busy", "busy", "busy", "quiet"} {
			commits.Go(func() { assert.NoError(t, line.Run(t.Context(), app, func() { started <- app })) })
			synctest.Wait()
		}
		assert.Equal(t, []string{"busy", "quiet", "busy", "busy"}, []string{<-started, <-started, <-started, <-started})
		commits.Wait()
		assert.Empty(t, line.byOwner)
	})
}
