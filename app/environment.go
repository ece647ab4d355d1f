package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// environment returns the process's variables over those of the file .env, if there is one.
func environment() (map[string]string, error) {
	environ := map[string]string{}
	file, err := os.Open(".env")
	if err == nil {
		defer file.Close()
		// The parser's own error quotes the rest of the file, keys and all.
		if environ, err = godotenv.Parse(transform.NewReader(file, unicode.BOMOverride(transform.Nop))); err != nil {
			return nil, errors.New(".env cannot be read: each line must be NAME=value or a # comment, with its quotes closed")
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" {
			environ[name] = value
		}
	}
	return environ, nil
}
