package dashboard

import (
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"doorstep/internal/parse"
	"doorstep/models"
)

// filledFields returns a request's query without the fields that a form sent empty.
func filledFields(c *fiber.Ctx) url.Values {
	filled := url.Values{}
	for name, values := range parse.Values(c.Context().QueryArgs().All()) {
		for _, value := range values {
			if strings.TrimSpace(value) != "" {
				filled.Add(name, value)
			}
		}
	}
	return filled
}

// readQuery reads a page's query as the API reads its own. timeFields are those that a form sends with no offset.
func (v *visit) readQuery(target any, timeFields ...string) error {
	query := maps.Clone(v.form.Values)
	query.Del("done")
	for _, name := range timeFields {
		if at, err := v.form.Moment(name); err == nil && len(query[name]) == 1 {
			query.Set(name, at.Time().Format(time.RFC3339Nano))
		}
	}
	return models.ReadQuery(query, target)
}
