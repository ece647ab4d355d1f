package harness

import "net/http"

// Job is a bulk job or, with Matched and Sample alone, a dry run of one.
type Job struct {
	ID      string `json:"id"`
	Status  string `json:"status"`
	Matched int    `json:"matched"`
	Done    int    `json:"done"`
	Sample  []Row  `json:"sample"`
}

// Cancel cancels an event, and returns its row.
func (a *App) Cancel(eventID string) Row {
	a.t.Helper()
	return Decode[Row](a.Post("/events/"+eventID+"/cancel", nil), http.StatusOK)
}

// StartJob starts a bulk job.
func (c *Client) StartJob(action string, filter JSON) Job {
	c.t.Helper()
	return Decode[Job](c.Post("/v1/bulk", JSON{"action": action, "filter": filter}), http.StatusAccepted)
}

// WaitJob waits until a job is done, and returns it.
func (c *Client) WaitJob(job Job) Job {
	c.t.Helper()
	Eventually(c.t, "the job to be done", func() bool {
		job = Get[Job](c, "/v1/bulk/"+job.ID)
		return job.Status == "done"
	})
	return job
}

// RunJob does a bulk job to its end, and returns how many events it dealt with.
func (c *Client) RunJob(action string, filter JSON) int {
	c.t.Helper()
	return c.WaitJob(c.StartJob(action, filter)).Done
}
