package handlers

import (
	"doorstep/models"
	"doorstep/ops"
)

// An Import is endpoints to create or change, all or none.
type Import struct {
	Lines   []ImportLine   `json:"lines" minItems:"1" maxItems:"1000" nullable:"false"`
	DryRun  bool           `json:"dry_run,omitempty" doc:"Checks the lines and changes nothing."`
	Planned map[string]int `json:"planned,omitempty" doc:"For a dry run in several calls: how many endpoints the earlier calls would create, by organisation. They count against its limit."`
}

// An ImportLine keeps what is wrong with its JSON, so that the other lines are still checked.
type ImportLine struct{ models.ImportLine }

// UnmarshalJSON implements json.Unmarshaler.
func (l *ImportLine) UnmarshalJSON(text []byte) error {
	l.Fault = decode(text, &l.ImportLine)
	return nil
}

// An ImportReport has a result for each line, in order.
type ImportReport struct {
	Stored bool                  `json:"stored" doc:"False for a dry run, and if any line is refused."`
	Data   []models.ImportResult `json:"data" nullable:"false"`
}

func (a *api) importRoutes() {
	add(a, route{id: "importEndpoints", at: "PUT /v1/import", action: ops.Provision, limit: &batchLimit,
		tag: "Endpoints", summary: "Create or change up to 1,000 endpoints with their organisations and apps, all or none"},
		func(c call, _ *none, body Import) (report ImportReport, err error) {
			job := ops.Import{DryRun: body.DryRun, Planned: body.Planned}
			for i := range body.Lines {
				job.Lines = append(job.Lines, &body.Lines[i].ImportLine)
			}
			report.Data, report.Stored, err = a.ops.Import(c, c.caller, job)
			return report, err
		})
}
