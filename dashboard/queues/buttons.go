package queues

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/hibiken/asynq"

	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/ops"
)

// maxArchived is as many tasks as asynq archives.
const maxArchived = 10_000

var buttonPath = regexp.MustCompile(
	`^/api/queues/([^/]+?)(?::(pause|resume)|/(active|pending|scheduled|retry|archived|completed)_tasks(?:/([^/]+?))?(?::([a-z_]+))?)?$`)

// A button is a change that asynqmon's page asks for: to a queue or, if state is set, to its tasks.
type button struct{ queue, state, task, verb string }

// action names a button for tasks in the audit log.
func (b button) action() models.AuditAction {
	switch {
	case strings.Contains(b.verb, "run"):
		return models.QueueTasksRun
	case strings.Contains(b.verb, "archive"):
		return models.QueueTasksArchived
	}
	return models.QueueTasksDeleted
}

// errAnswered says that asynqmon did nothing, and has written why.
var errAnswered = errors.New("asynqmon refused")

// press returns the step that hands a request to asynqmon.
func (m *Monitor) press(c *fiber.Ctx) func() error {
	return func() error {
		if err := m.asynqmon(c); err != nil || c.Response().StatusCode() < http.StatusMultipleChoices {
			return err
		}
		return errAnswered
	}
}

func (m *Monitor) readButton(c *fiber.Ctx) (button, error) {
	path, _ := url.PathUnescape(strings.TrimPrefix(c.Path(), m.root)) // a malformed one matches nothing
	match := buttonPath.FindStringSubmatch(path)
	if match == nil {
		return button{}, models.NotFound("action", c.Path())
	}
	b := button{queue: match[1], state: match[3], task: match[4], verb: match[2] + match[5]}
	method := http.MethodPost
	if b.verb == "" || b.verb == "delete_all" {
		method = http.MethodDelete
	}
	if c.Method() != method {
		return b, models.Refuse(http.StatusMethodNotAllowed, "method_not_allowed", "this takes the method %s", method)
	}
	return b, nil
}

func (m *Monitor) change(ctx context.Context, c *fiber.Ctx, caller ops.Caller) error {
	b, err := m.readButton(c)
	orgID, isOrg := queue.OrgOf(b.queue)
	switch {
	case err != nil:
		return err
	case b.state == "active":
		return models.Conflict("not_cancellable", "A running attempt cannot be cancelled; it ends within its timeout. Pause the queue to stop further ones.")
	case !isOrg && b.state == "":
		return models.Conflict("internal_queue", "This queue runs Doorstep's own tasks, and cannot be paused or deleted.")
	case !isOrg:
		return m.service.MoveChores(ctx, caller, b.queue, b.action(), m.press(c))
	case orgID == models.SystemApp && b.state == "" && b.verb != "":
		return models.Conflict("internal_queue", "This queue sends Doorstep's own events, and stops only with the whole installation.")
	case b.verb == "run_all" && (b.state == "scheduled" || b.state == "retry"):
		return m.runRetries(ctx, c, caller, orgID)
	case b.state != "":
		due, err := m.tasksToRun(c, b)
		if err != nil {
			return err
		}
		return m.service.Reschedule(ctx, caller, orgID, b.action(), due, m.press(c))
	case b.verb == "":
		err = m.service.RemoveQueue(ctx, caller, orgID)
	default:
		_, err = m.service.UpdateOrg(ctx, caller, orgID, models.OrgChange{Paused: new(b.verb == "pause")})
	}
	c.Status(http.StatusNoContent)
	return err
}

// runRetries is Run All. Only the first of an organisation's retries have tasks, so asynqmon's count is replaced.
func (m *Monitor) runRetries(ctx context.Context, c *fiber.Ctx, caller ops.Caller, orgID string) error {
	count, err := m.service.RunRetries(ctx, caller, orgID, m.press(c))
	if err != nil {
		return err
	}
	return c.JSON(fiber.Map{"scheduled": count})
}

// tasksToRun returns the tasks that a Run button names, and none for any other button.
func (m *Monitor) tasksToRun(c *fiber.Ctx, b button) (tasks []queue.Task, err error) {
	var found []*asynq.TaskInfo
	switch b.verb {
	case "run":
		found, err = m.find(b.queue, []string{b.task})
	case "batch_run":
		var batch struct {
			IDs []string `json:"task_ids"`
		}
		if json.Unmarshal(c.Body(), &batch) != nil {
			return nil, models.Invalid("task_ids", "must be a JSON list of ids")
		}
		found, err = m.find(b.queue, batch.IDs)
	case "run_all":
		if b.state == "archived" {
			found, err = m.redis.Inspector().ListArchivedTasks(b.queue, asynq.PageSize(maxArchived))
		}
	}
	if errors.Is(err, asynq.ErrQueueNotFound) {
		return nil, models.NotFound("queue", b.queue)
	}
	for _, info := range found {
		var task queue.Task
		if json.Unmarshal(info.Payload, &task) == nil {
			tasks = append(tasks, task)
		}
	}
	return tasks, err
}

// find leaves out the tasks that are gone, which asynqmon then reports.
func (m *Monitor) find(name string, ids []string) (found []*asynq.TaskInfo, err error) {
	for _, id := range ids {
		info, err := m.redis.Inspector().GetTaskInfo(name, id)
		if err == nil {
			found = append(found, info)
		} else if !errors.Is(err, asynq.ErrTaskNotFound) {
			return nil, err
		}
	}
	return found, nil
}
