package app

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var (
	// basePathForm needs no escaping in a link, a cookie or a script, and a browser leaves it as it is.
	basePathForm = regexp.MustCompile(`^(/\.*[\w~-][\w.~-]*)*$`)
	// originForm is what both frame-ancestors and postMessage take, so it has no wildcard and no IPv6 address.
	originForm = regexp.MustCompile(`^(https?)://[a-z0-9-]+(\.[a-z0-9-]+)*(:[1-9]\d{0,4})?$`)

	defaultPorts = map[string]string{"http": ":80", "https": ":443"}
)

func parsePublicURL(text string) (string, error) {
	text = strings.TrimRight(text, "/")
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", errors.New("must be a URL such as https://webhooks.example.com or https://example.com/hooks")
	}
	if !basePathForm.MatchString(u.EscapedPath()) {
		return "", errors.New("must have a plain path, such as /hooks: letters, digits, -, _, . and ~ between single slashes")
	}
	return text, nil
}

// parseOrigins returns each origin as a browser writes it.
func parseOrigins(text string) (origins []string, err error) {
	for i, item := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		origin := strings.TrimSuffix(strings.ToLower(item), "/")
		parts := originForm.FindStringSubmatch(origin)
		if parts == nil {
			return nil, fmt.Errorf("must be a comma list of origins, such as https://app.example.com, "+
				"with no path or wildcard; entry %d is not one", i+1)
		}
		origins = append(origins, strings.TrimSuffix(origin, defaultPorts[parts[1]]))
	}
	return origins, nil
}
