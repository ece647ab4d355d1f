package ops

import (
	"context"
	"slices"

	"doorstep/models"
)

// An Import is lines to put, all or none.
type Import struct {
	Lines  []*models.ImportLine
	DryRun bool
	// Planned is how many endpoints each organisation would have got from earlier dry runs of the same input.
	Planned map[string]int
}

// Import puts each line's organisation, app and endpoint, and returns a result for each. If any line is refused,
// nothing is stored.
func (s *Service) Import(ctx context.Context, c Caller, job Import) (results []models.ImportResult, stored bool, err error) {
	if err := c.May(Provision, ""); err != nil {
		return nil, false, err
	}
	if err := job.check(); err != nil {
		return nil, false, err
	}
	rules := s.rulesFor(c)
	checkNames(job.Lines)
	rules.Guard.SetTargets(ctx, job.Lines)
	sound := slices.DeleteFunc(slices.Clone(job.Lines), func(line *models.ImportLine) bool { return line.Fault != nil })

	var changedOrgs map[int64]bool
	err = s.store.Import(ctx, c.author(), sound, job.DryRun, func(inventory *models.Inventory) bool {
		for orgID, planned := range job.Planned {
			inventory.EndpointCounts[orgID] += planned
		}
		results = make([]models.ImportResult, len(job.Lines))
		changedOrgs = map[int64]bool{}
		for i, line := range job.Lines {
			if results[i] = s.putLine(rules, inventory, line); results[i].Effect == models.Changed {
				changedOrgs[inventory.Orgs[line.Org].PK] = true
			}
		}
		stored = !job.DryRun && !slices.ContainsFunc(results, func(r models.ImportResult) bool { return r.Effect == models.Refused })
		return stored
	})
	if err != nil || !stored {
		return results, false, err
	}
	for orgPK := range changedOrgs {
		s.engine.Wake(orgPK)
	}
	return results, true, nil
}

func (job Import) check() error {
	switch {
	case len(job.Lines) == 0 || len(job.Lines) > models.MaxImportLines:
		return models.Invalid("lines", "must list 1 to %d lines", models.MaxImportLines)
	case len(job.Planned) > 0 && !job.DryRun:
		return models.Invalid("planned", "is only for a dry run")
	}
	return nil
}

// checkNames gives a fault to each line that names no endpoint, or that of an earlier line.
func checkNames(lines []*models.ImportLine) {
	first := map[models.EndpointName]int{}
	for i, line := range lines {
		if line.Fault == nil {
			line.Fault = line.CheckIDs()
		}
		if line.Fault != nil {
			continue
		}
		if earlier, repeated := first[line.Endpoint()]; repeated {
			line.Fault = models.Invalid("id", "repeats the endpoint of lines[%d]", earlier)
		} else {
			first[line.Endpoint()] = i
		}
	}
}

func (s *Service) putLine(rules models.EndpointRules, inventory *models.Inventory, line *models.ImportLine) (result models.ImportResult) {
	err := line.Fault
	if err == nil {
		result, err = inventory.Put(rules, line)
	}
	if err != nil {
		refusal := s.Explain(err)
		return models.ImportResult{Effect: models.Refused, Code: refusal.Code, Detail: refusal.Detail}
	}
	return result
}
