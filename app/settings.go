package app

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"doorstep/internal/secretfile"
)

// settings read variables, and gather what is wrong with them.
type settings struct {
	environ  map[string]string
	problems []error
	// names are those that have been asked for.
	names []string
}

func (s *settings) variables() secretfile.Variables {
	return func(name string) string { return s.environ[name] }
}

// has reports whether a setting is given, in either form.
func (s *settings) has(name string) bool {
	return strings.TrimSpace(s.environ[s.variables().Source(name)]) != ""
}

// override gives a setting a value, in place of its variable and its file.
func (s *settings) override(name, value string) {
	s.environ[name] = value
	delete(s.environ, name+secretfile.Suffix)
}

// inline replaces the files of settings with their values, for a library that reads the variables itself.
func (s *settings) inline(names ...string) {
	for _, name := range names {
		if value := setting(s, name, "", asWritten); value != "" {
			s.override(name, value)
		}
	}
}

func asWritten(text string) (string, error) { return text, nil }

// required, as a default, says that there is none.
const required = "\x00"

// setting parses a variable, its file or its default, and notes any problem. With none, it returns the zero value.
func setting[T any](s *settings, name, fallback string, read func(string) (T, error)) (value T) {
	s.names = append(s.names, name)
	given, err := s.variables().Value(name)
	if err != nil {
		s.problems = append(s.problems, err)
		return value
	}
	switch text := cmp.Or(given, fallback); text {
	case "":
	case required:
		err = errors.New("must be set")
	default:
		value, err = read(text)
	}
	if err != nil {
		s.problems = append(s.problems, fmt.Errorf("%s: %w", s.variables().Source(name), err))
	}
	return value
}
