// Package migrate brings the schema up to a release, beside running processes and the product's own
// transactions. It holds none of them up for long, and goes on from where a crash left it.
// docs/architecture.md says how to write a migration.
package migrate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// A Release is the schema that one version of the program expects.
type Release struct {
	migrations []migration
	sources    []source
}

// A migration changes tables, indexes and data, in steps.
type migration struct {
	version int
	// oldestProgram is the lowest version that can still run once the functions are installed, or 0 for no change.
	oldestProgram int
	steps         []step
}

type step struct {
	version, number int
	title, sql      string
	// backfill repeats its statement, which takes the position that it last returned.
	backfill bool
	// late steps run after the functions and views are installed, when nothing calls the earlier ones any more.
	late bool
}

// A source is the file of one function or view.
type source struct {
	kind, name, sql string
	// stamp is kept as the object's comment, and changes with the file.
	stamp string
}

// The kinds of source, as SQL names them.
const (
	view    = "VIEW"
	routine = "ROUTINE"
)

const stampPrefix = "doorstep source "

// Read loads the folders migrations, views and functions.
func Read(files fs.FS) (*Release, error) {
	release := &Release{}
	err := errors.Join(
		eachFile(files, "migrations", release.addMigration),
		eachFile(files, "views", release.adder(view)), // first, since functions return their rows
		eachFile(files, "functions", release.adder(routine)),
	)
	if err == nil && len(release.migrations) == 0 {
		err = errors.New("there are no migrations")
	}
	return release, err
}

// Version is the number of the last migration.
func (r *Release) Version() int { return r.migrations[len(r.migrations)-1].version }

func eachFile(files fs.FS, folder string, add func(name, text string) error) error {
	paths, err := fs.Glob(files, folder+"/*.sql")
	if err != nil {
		return err
	}
	for _, file := range paths {
		text, err := fs.ReadFile(files, file)
		if err == nil {
			err = add(strings.TrimSuffix(path.Base(file), ".sql"), string(text))
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", file, err)
		}
	}
	return nil
}

func (r *Release) adder(kind string) func(name, text string) error {
	return func(name, text string) error {
		stamp := fmt.Sprintf("%s%x", stampPrefix, sha256.Sum256([]byte(text)))
		r.sources = append(r.sources, source{kind: kind, name: name, sql: text, stamp: stamp})
		return nil
	}
}

var directive = regexp.MustCompile(`^-- (step|backfill|oldest program|after functions)(?:: (.+))?$`)

func (r *Release) addMigration(name, text string) (err error) {
	var m migration
	digits, _, _ := strings.Cut(name, "_")
	if m.version, err = strconv.Atoi(digits); err != nil {
		return errors.New("its name must start with its version")
	}
	if len(r.migrations) > 0 && m.version <= r.Version() {
		return fmt.Errorf("another migration has the version %d", m.version)
	}
	late := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch match := directive.FindStringSubmatch(trimmed); {
		case match == nil && len(m.steps) > 0:
			m.steps[len(m.steps)-1].sql += line
		case match == nil:
			if trimmed != "" && !strings.HasPrefix(trimmed, "--") {
				return errors.New("it has a statement before its first step")
			}
		case match[1] == "after functions":
			late = true
		case match[1] == "oldest program":
			if m.oldestProgram, err = strconv.Atoi(match[2]); err != nil {
				return fmt.Errorf("its oldest program: %w", err)
			}
		default:
			m.steps = append(m.steps, step{
				version: m.version, number: len(m.steps) + 1, title: match[2], backfill: match[1] == "backfill", late: late,
			})
		}
	}
	r.migrations = append(r.migrations, m)
	return nil
}
