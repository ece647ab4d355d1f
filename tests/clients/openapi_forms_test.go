package clients

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestEachFormOfTheDocumentCanBeAskedForByManyAtOnce(t *testing.T) {
	t.Parallel()
	anyone := h.Shared(t).WithKey("")
	for path, version := range map[string]string{
		"/openapi.json": `"openapi":"3\.1\.`, "/openapi-3.0.json": `"openapi":"3\.0\.`,
		"/openapi.yaml": `\nopenapi: 3\.1\.`, "/openapi-3.0.yaml": `\nopenapi: 3\.0\.`,
	} {
		for _, answer := range h.Concurrently(t, 3, func(int) *h.Response { return anyone.Get(path).Expect(http.StatusOK) }) {
			assert.Regexp(t, version, string(answer.Body), path)
		}
	}
}
