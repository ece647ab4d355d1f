package dashboard

import (
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
)

// isFramed reports whether the browser asked for this page for a frame, in a site that may be framed.
// The browser itself then checks who frames it.
func (v *visit) isFramed() bool {
	destination := v.http.Get("Sec-Fetch-Dest")
	return len(v.ancestors) > 0 && (destination == "iframe" || destination == "frame")
}

// cookieWasRefused reports whether a frame has come from a good link with no cookie. Another link would fare no better.
func (v *visit) cookieWasRefused() bool {
	return v.isFramed() && outcome(v.form.Get("done")) == entered && len(v.sessionTokens()) == 0
}

// framingData is what the script of a framed page needs to know.
func (v *visit) framingData() templ.Attributes {
	if !v.isFramed() {
		return nil
	}
	data := templ.Attributes{"data-ancestors": strings.Join(v.ancestors, " "), "data-root": v.root}
	if session := v.caller.Session; session != nil {
		// A length of time, since the visitor's clock may be wrong.
		data["data-expires-in"] = strconv.FormatInt(time.Until(session.ExpiresAt).Milliseconds(), 10)
	}
	return data
}
