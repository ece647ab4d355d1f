package cli

import (
	"fmt"
	"time"

	"doorstep/sdk/doorstep"
)

// An importSummary counts what an import did, or would do.
type importSummary struct {
	DryRun bool `json:"dry_run"`
	// Created, Changed and Unchanged count lines. One that renames its organisation is changed.
	Created          int `json:"created"`
	Changed          int `json:"changed"`
	Unchanged        int `json:"unchanged"`
	OrgsCreated      int `json:"orgs_created"`
	SecretsGenerated int `json:"secrets_generated"`
	SecretsKept      int `json:"secrets_kept"`
	LeftAutoDisabled int `json:"left_auto_disabled"`

	// touchedOrgs are those that were created or renamed. In a dry run, later batches say so again.
	touchedOrgs map[digest]bool
}

func newImportSummary(dryRun bool) *importSummary {
	return &importSummary{DryRun: dryRun, touchedOrgs: map[digest]bool{}}
}

// add counts lines that have their results, and names those of which something was left alone.
func (t *importSummary) add(s *session, lines []importLine) {
	for _, line := range lines {
		result, org := line.result, digestOf(line.Names.Org)
		touchesOrg := (result.OrgCreated || result.OrgRenamed) && !t.touchedOrgs[org]
		if touchesOrg {
			t.touchedOrgs[org] = true
		}
		if touchesOrg && result.OrgCreated {
			t.OrgsCreated++
		}
		switch {
		case result.Effect == doorstep.ImportResultEffectCreated:
			t.Created++
		case result.Effect == doorstep.ImportResultEffectChanged || touchesOrg:
			t.Changed++
		default:
			t.Unchanged++
		}
		if result.SecretGenerated {
			t.SecretsGenerated++
		}
		if result.SecretKept {
			t.SecretsKept++
			s.note("line %d: the secret is left alone: the endpoint %s has another", line.Number, line.Names.endpoint())
		}
		if result.LeftAutoDisabled {
			t.LeftAutoDisabled++
			s.note("line %d: the endpoint %s is left auto_disabled", line.Number, line.Names.endpoint())
		}
	}
}

func (t *importSummary) lines() int { return t.Created + t.Changed + t.Unchanged }

func (t *importSummary) effects() string {
	return fmt.Sprintf("%d created, %d changed, %d unchanged", t.Created, t.Changed, t.Unchanged)
}

func (t *importSummary) words(took time.Duration) []string {
	endpoints := count(t.lines(), "endpoint", "endpoints")
	words := []string{fmt.Sprintf("Imported %s in %s: %s.", endpoints, took.Round(time.Millisecond), t.effects())}
	if t.DryRun {
		words[0] = fmt.Sprintf("A dry run, which wrote nothing. It would import %s: %s.", endpoints, t.effects())
	}
	for _, figure := range []struct {
		n    int
		text string
	}{
		{t.OrgsCreated, "New organisations: %d."},
		{t.SecretsGenerated, "Secrets generated, for lines that give none: %d. They are not shown; rotate one to see its successor."},
		{t.SecretsKept, "Secrets left alone, since the endpoint has another: %d. Rotate one to replace it."},
		{t.LeftAutoDisabled, "Endpoints left auto_disabled: %d. Turn one on when its receiver works."},
	} {
		if figure.n > 0 {
			words = append(words, fmt.Sprintf(figure.text, figure.n))
		}
	}
	return words
}

// printLines is result for several lines.
func (s *session) printLines(value any, lines []string) error {
	if s.json {
		return s.printJSON(value)
	}
	for _, line := range lines {
		if err := s.result(value, "%s", line); err != nil {
			return err
		}
	}
	return nil
}
