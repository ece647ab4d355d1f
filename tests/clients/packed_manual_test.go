package clients

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	h "doorstep/tests/harness"
)

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

// linksAndAnchors reads a page. Its anchors are those that GitHub gives its headings.
func linksAndAnchors(t *testing.T, files fs.FS, page string) (links, anchors []string) {
	t.Helper()
	source, err := fs.ReadFile(files, page)
	require.NoError(t, err)
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			links = append(links, string(node.Destination))
		case *ast.Image:
			links = append(links, string(node.Destination))
		case *ast.Heading:
			title := notInAnchors.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			anchors = append(anchors, strings.ReplaceAll(title, " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return links, anchors
}

// followLinks checks a page's links to other files, and returns those files.
func followLinks(t *testing.T, files fs.FS, page string) (targets []string) {
	t.Helper()
	links, _ := linksAndAnchors(t, files, page)
	for _, link := range links {
		parsed, err := url.Parse(link)
		require.NoError(t, err)
		if parsed.IsAbs() {
			continue
		}
		target := page
		if parsed.Path != "" {
			target = path.Join(path.Dir(page), parsed.Path)
		}
		targets = append(targets, target)
		_, err = fs.Stat(files, target)
		if assert.NoError(t, err, "%s links to %s, which packaging/manual does not pack", page, link) && parsed.Fragment != "" {
			_, anchors := linksAndAnchors(t, files, target)
			assert.Contains(t, anchors, parsed.Fragment, "%s links to %s", page, link)
		}
	}
	return targets
}

func TestPackedManualHasNoDeadLink(t *testing.T) {
	t.Parallel()
	for layout, settings := range map[string]string{"archive": "docs/settings.md", "debian": "settings.md"} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "manual")
			mustRun(t, command(t, h.Root(), nil, "packaging/manual", layout, dir))
			files := os.DirFS(dir)
			var targets []string
			require.NoError(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
				if path.Ext(name) == ".md" {
					targets = append(targets, followLinks(t, files, name)...)
				}
				return err
			}))
			assert.Subset(t, targets, []string{settings, "deploy/alerts.yml", "deploy/values.yaml"})
		})
	}
}
