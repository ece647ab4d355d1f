package dashboard

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/gofiber/fiber/v2"
)

const defaultColor = "#4f46e5"

var (
	//go:embed assets/base.css
	baseStyles string
	//go:embed assets/parts.css
	partStyles string
	//go:embed assets/pages.js
	pagesScript string
	//go:embed assets/framed.css
	framedStyles string
	//go:embed assets/framed.js
	framedScript string
	//go:embed assets/queues.js
	queuesScript string
	//go:embed assets/icon.svg
	icon string
)

// assets are a site's static files, in its colour.
type assets struct {
	files   map[string]string
	version string
}

func newAssets(color string) assets {
	color = cmp.Or(color, defaultColor)
	a := assets{files: map[string]string{
		"pages.css":  fmt.Sprintf(":root { --brand: %s; --on-brand: %s; }\n", color, inkOn(color)) + baseStyles + partStyles,
		"pages.js":   pagesScript,
		"framed.css": framedStyles,
		"framed.js":  framedScript,
		"queues.js":  queuesScript,
		"icon.svg":   strings.ReplaceAll(icon, defaultColor, color),
	}}
	sum := sha256.Sum256(fmt.Append(nil, a.files))
	a.version = hex.EncodeToString(sum[:6])
	return a
}

// inkOn returns black or white, whichever contrasts more with a colour by WCAG's measure.
func inkOn(color string) string {
	rgb, _ := hex.DecodeString(color[1:]) // the settings have checked it
	var luminance float64
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		luminance += weight * math.Pow((float64(rgb[i])/255+0.055)/1.055, 2.4)
	}
	if luminance > 0.179 {
		return "#000"
	}
	return "#fff"
}

func (s *site) asset(name string) string {
	return s.home() + "/assets/" + name + "?v=" + s.assets.version
}

func (a assets) serve(c *fiber.Ctx) error {
	content, ok := a.files[c.Params("name")]
	if !ok {
		return fiber.ErrNotFound
	}
	if c.Query("v") == a.version {
		c.Set(fiber.HeaderCacheControl, "public, max-age=31536000, immutable")
	}
	return c.Type(path.Ext(c.Params("name")), "utf-8").SendString(content)
}
