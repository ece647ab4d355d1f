package clients

import (
	"encoding/json"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A field that went as null would remove what is stored, whenever another was changed.
func TestTheGoSDKLeavesOutEachOptionalFieldThatIsNotSet(t *testing.T) {
	t.Parallel()
	var document struct {
		Components struct {
			Schemas map[string]struct{ Required []string }
		}
	}
	described, err := os.ReadFile("../../sdk/openapi.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(described, &document))
	generated, err := os.ReadFile("../../sdk/doorstep/api.gen.go")
	require.NoError(t, err)

	structs := regexp.MustCompile(`(?s)type (\w+) struct \{(.*?)\n\}`).FindAllStringSubmatch(string(generated), -1)
	require.NotEmpty(t, structs)
	for _, s := range structs {
		for _, alwaysSent := range regexp.MustCompile(`json:"(\w+)"`).FindAllStringSubmatch(s[2], -1) {
			assert.Contains(t, document.Components.Schemas[s[1]].Required, alwaysSent[1], s[1])
		}
	}
}
