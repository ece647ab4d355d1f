// Package secretfile lets each setting that holds a secret be given in a file, which NAME_FILE names.
package secretfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Suffix makes a setting's name that of the variable that names its file.
const Suffix = "_FILE"

const maxBytes = 64 << 10

// Settings are those that hold a secret.
var Settings = []string{
	"DATABASE_URL",
	"REDIS_URL",
	"DOORSTEP_ADMIN_KEY",
	"DOORSTEP_ENCRYPTION_KEY",
	"DOORSTEP_SMTP_URL",
	"DOORSTEP_EGRESS_PROXY",
	"DOORSTEP_OIDC_CLIENT_SECRET",
	"DOORSTEP_RELAY_FROM",
	"DOORSTEP_KEY",
	"OTEL_EXPORTER_OTLP_HEADERS",
	"OTEL_EXPORTER_OTLP_TRACES_HEADERS",
}

// Variables looks up a variable, as os.Getenv does.
type Variables func(name string) string

func (v Variables) trimmed(name string) string { return strings.TrimSpace(v(name)) }

// Source returns the variable that a setting is taken from: its own, or the one that names its file.
func (v Variables) Source(name string) string {
	if slices.Contains(Settings, name) && v.trimmed(name+Suffix) != "" {
		return name + Suffix
	}
	return name
}

// Value returns a setting without the space around it, or "" if it is not given. An error starts with the
// variable's name, and shows no secret.
func (v Variables) Value(name string) (string, error) {
	source := v.Source(name)
	if source == name {
		return v.trimmed(name), nil
	}
	if v.trimmed(name) != "" {
		return "", fmt.Errorf("%s: %s is set too; give only one of them", source, name)
	}
	path := v.trimmed(source)
	content, err := read(path)
	if err != nil {
		return "", fmt.Errorf("%s: cannot read %s: %w", source, describe(path), withoutPath(err))
	}
	value := strings.TrimSpace(content)
	if err := check(name, value); err != nil {
		return "", fmt.Errorf("%s: %s %w", source, describe(path), err)
	}
	return value, nil
}

func read(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if len(content) > maxBytes {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", maxBytes>>10)
	}
	return string(content), err
}

// check refuses what would otherwise become part of a key unseen. Its error continues a sentence about the file.
func check(name, value string) error {
	switch {
	case value == "":
		return errors.New("is empty")
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return errors.New("is not UTF-8 text; save it as UTF-8")
	case strings.ContainsAny(value, "\r\n"):
		return errors.New("has more than one line; it must hold the value alone, with commas in a list")
	case strings.HasPrefix(value, name+"="):
		return fmt.Errorf("starts with %s=; it must hold the value alone", name)
	}
	return nil
}

// describe quotes a path only if it leads somewhere, since the secret itself may have been given in its place.
func describe(path string) string {
	place := filepath.Dir(path)
	if place == filepath.Dir(place) { // the root or the working directory, which are always there
		place = path
	}
	if _, err := os.Stat(place); err != nil {
		return "the file that it names"
	}
	return fmt.Sprintf("%q", path)
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
