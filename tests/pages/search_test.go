package pages

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestSearchFindsNamesInAnyLocale(t *testing.T) {
	t.Parallel()
	searches := map[string][]string{
		"École Normale":            {"école", "ÉCOLE", "ecole", "e\u0301cole norm"},
		"Müller & Söhne":           {"MÜLLER", "müller", "muller", "söhne"},
		"Cafe\u0301 «Noirmoutier»": {"CAFÉ «NOIR", "noirm"},
		"Große Straße":             {"STRASSE", "große"},
		"Łódź Ølstue":              {"łódź øl", "lodz ol", "øLSTUE"},
		"Işık İnşaat":              {"IŞIK İNŞ", "inşaat"},
		"ООО Ромашка":              {"ромашка", "РОМАШ"},
		"Οδυσσεύς":                 {"ΟΔΥΣΣΕΥΣ", "ΟΔΥΣ"},
		"株式会社山田":                   {"山田"},
		"삼성전자":                     {"삼성"},
		"हिन्दी समाचार":            {"समाचार"},
		"🚀Rocket":                  {"rocket"},
	}
	for _, locale := range []string{"C", "C.UTF-8"} {
		t.Run(locale, func(t *testing.T) {
			t.Parallel()
			database := h.NewDatabase(t, "TEMPLATE template0 LOCALE '"+locale+"'")
			server := h.NewDeployment(t, h.Env{"DATABASE_URL": database}).Start(h.API)
			admin := signedIn(t, server.URL, h.AdminKey)
			finds := func(list, text, name string) {
				t.Helper()
				rows := admin.get("/dashboard/" + list + "?search=" + url.QueryEscape(text)).ok().Find("tbody tr")
				assert.Equal(t, 1, rows.Length(), "%s for %q", list, text)
				assert.Contains(t, rows.Text(), name, "%s for %q", list, text)
			}
			for name := range searches {
				server.NewApp(h.JSON{"name": name})
				server.NewKey("publisher", h.JSON{"name": name})
			}
			// The longest word that a name can decompose to must still fit in the index.
			server.NewApp(h.JSON{"name": strings.Repeat("뷁", 200)})
			for name, texts := range searches {
				for _, text := range texts {
					finds("orgs", text, name)
					finds("keys", text, name)
				}
			}

			owner := server.NewApp(h.JSON{"name": "Holding Company"})
			shop := owner.NewSibling()
			shop.Patch("", h.JSON{"name": "Bäckerei Übersee"}).Expect(http.StatusOK)
			server.NewKey("feed", h.JSON{"name": "The till", "app_id": shop.ID})
			finds("orgs", "übersee BÄCK", "Holding Company")
			finds("orgs", shop.ID, "Holding Company")
			finds("keys", "übersee", "The till")
			shop.Delete("").Expect(http.StatusNoContent)
			admin.get("/dashboard/orgs?search=ubersee").says("No organisation matches")
		})
	}
}
