package attempt

import (
	"context"
	"time"

	"doorstep/models"
)

// turnPatience is how long an attempt holds its lease while it waits for a turn at heavy expressions.
const turnPatience = 2 * time.Second

// evaluate runs the endpoint's filter and transform. It returns the report that ends the lease if nothing is to be sent.
func (r *Runner) evaluate(lease *models.Lease) *models.Report {
	pair := lease.Route.Pair
	if lease.Unfiltered {
		pair.Filter = ""
	}
	if pair.Filter == "" && pair.Transform == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), turnPatience)
	defer cancel()
	began := time.Now()
	result, err := r.Evaluator.Evaluate(ctx, lease.Route.OrgID, pair, lease.Event.Variables())
	if err != nil {
		return lease.Unused("")
	}
	lease.Evaluation = time.Since(began)
	lease.Transformed = result.Body
	return lease.Stopped(result)
}
