package app

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"doorstep/internal/parse"
	"doorstep/internal/secretfile"
)

const settingPrefix = "DOORSTEP_"

// otherVariables are Doorstep's own, though loading the settings may not ask for them.
var otherVariables = []string{
	"DOORSTEP_MAIL_FROM", "DOORSTEP_DATA_DIR", "DOORSTEP_URL", "DOORSTEP_KEY", "DOORSTEP_APP",
	relayFromVariable, relayListenVariable,
}

// synonyms are what other programs call a setting, without the prefix.
var synonyms = map[string]string{"PORT": "LISTEN", "HOST": "LISTEN", "ADDR": "LISTEN", "BIND": "LISTEN"}

var (
	// serviceLink is a variable that Kubernetes sets for a service named doorstep, or doorstep-anything.
	serviceLink = regexp.MustCompile(`^\w+_(SERVICE_HOST=|SERVICE_PORT\w*=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)`)
	reference   = regexp.MustCompile(`\$\{[A-Z_]+\}`)
)

// environment returns the process's variables over those of the file .env, and warns of what looks like a mistake.
func environment() (map[string]string, error) {
	log := newLogger(Config{}) // the level is not known yet
	environ, err := dotEnvVariables(log)
	if err != nil {
		return nil, fmt.Errorf("read .env: %w", err)
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" {
			environ[name] = value
		}
	}
	warnOfUnknown(log, environ)
	return environ, nil
}

func dotEnvVariables(log *slog.Logger) (map[string]string, error) {
	environ := map[string]string{}
	file, err := os.Open(".env")
	if errors.Is(err, fs.ErrNotExist) {
		return environ, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	assignments, err := readDotEnv(file)
	known := knownVariables()
	for _, a := range assignments {
		if slices.Contains(known, a.name) {
			if earlier := environ[a.name]; earlier != "" && earlier != a.value {
				log.Warn("a setting is in .env twice; the later value is used", "name", a.name, "line", a.line)
			}
			if reference.MatchString(a.value) {
				log.Warn("a value in .env is taken as written; variables in it are not expanded", "name", a.name, "line", a.line)
			}
		}
		environ[a.name] = a.value
	}
	return environ, err
}

// knownVariables finds the settings' names by loading them, so that there is no second list to keep.
func knownVariables() []string {
	s := &settings{}
	s.config()
	for _, name := range secretfile.Settings {
		s.names = append(s.names, name+secretfile.Suffix)
	}
	return append(s.names, otherVariables...)
}

func warnOfUnknown(log *slog.Logger, environ map[string]string) {
	known := knownVariables()
	for _, name := range slices.Sorted(maps.Keys(environ)) {
		ours := strings.HasPrefix(strings.ToUpper(name), settingPrefix)
		if ours && !slices.Contains(known, name) && !serviceLink.MatchString(name+"="+environ[name]) {
			log.Warn("a variable is not a setting, and is ignored", "name", name, "nearest", nearestSetting(name, known))
		}
	}
}

// nearestSetting leaves the prefix out of the comparison, since DATABASE_URL and REDIS_URL have none.
func nearestSetting(name string, known []string) string {
	stems := make([]string, len(known))
	for i, setting := range known {
		stems[i] = strings.TrimPrefix(setting, settingPrefix)
	}
	stem := strings.TrimPrefix(strings.ToUpper(name), settingPrefix)
	if synonym, ok := synonyms[stem]; ok {
		stem = synonym
	}
	return known[slices.Index(stems, parse.Nearest(stem, stems))]
}
