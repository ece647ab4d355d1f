package dashboard

import (
	"fmt"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// waitingFor returns what a delivery waits for now, if anything.
func waitingFor(d models.Delivery) models.WaitReason {
	if d.WaitingFor == nil {
		return ""
	}
	return *d.WaitingFor
}

// A waitNotice says why a delivery is pending. beforeTime leads up to the time, if the wait has one.
type waitNotice struct{ title, detail, beforeTime string }

func wordWait(d models.Delivery, terms models.Terms) waitNotice {
	switch reason := waitingFor(d); {
	case d.InFlight:
		return waitNotice{title: "Being sent now", detail: "The endpoint has " + ui.Length(terms.Retry.Timeout()) + " to answer."}
	case reason == models.WaitEndpointOff:
		return waitNotice{
			title:      "The endpoint is off",
			detail:     "This delivery will be skipped, and Recover can send it later.",
			beforeTime: "To keep it pending, turn the endpoint on by",
		}
	case reason == models.WaitOrdered:
		return waitNotice{title: "Waiting for an earlier event", detail: "This endpoint gets events with the same ordering key one at a time."}
	case reason == models.WaitPaused:
		return waitNotice{title: "Deliveries are paused", detail: "It waits until they are resumed. No attempt is lost."}
	case reason == models.WaitRetry:
		attempts := max(d.Attempts+1, len(terms.Retry.DelaysSeconds)+1)
		return waitNotice{
			title:      "Waiting to retry",
			detail:     "The last try failed.",
			beforeTime: fmt.Sprintf("Attempt %d of %d is due at", d.Attempts+1, attempts),
		}
	case !terms.QueuesUp:
		return waitNotice{
			title:  "Sending is interrupted",
			detail: "The fault is on the sending side. It will go by itself, and no attempt is lost.",
		}
	case reason == models.WaitRetryAfter:
		return waitNotice{
			title:      "The endpoint asked for a rest",
			detail:     "It answered another delivery with Retry-After. A successful test or a new URL ends the wait.",
			beforeTime: "Sending carries on at the earliest at",
		}
	case reason == models.WaitEndpointDown:
		return waitNotice{
			title: "Held, because the endpoint seems to be down",
			detail: "It has failed many times in a row, so one delivery at a time goes as a probe. " +
				"The first success, a test's too, releases them all.",
			beforeTime: "The next probe, which may be another delivery, goes at the earliest at",
		}
	case reason == models.WaitOwnPerMinute:
		return waitNotice{
			title:      "Waiting for the endpoint's own rate limit",
			detail:     "It has had as many attempts in a minute as its settings allow. No attempt is lost.",
			beforeTime: "Sending carries on, oldest first, at the earliest at",
		}
	case reason == models.WaitPerMinute:
		return waitNotice{
			title: "Waiting for the rate limit",
			detail: "The limit of " + ui.Plural(terms.Limits.PerMinute, "attempt", "attempts") +
				" a minute has been reached. No attempt is lost.",
			beforeTime: "Sending carries on, oldest first, at the earliest at",
		}
	case reason == models.WaitMaxInFlight:
		return waitNotice{
			title: "Waiting for a free slot",
			detail: "At most " + ui.Plural(terms.Limits.MaxInFlight, "request is", "requests are") +
				" sent at once. It goes when those ahead of it have been answered, and no attempt is lost.",
		}
	}
	return waitNotice{title: "Queued", detail: "It is due, and goes as soon as its turn comes."}
}

// waitWords follow "Waiting" or "Waited".
var waitWords = map[models.WaitReason]string{
	models.WaitPaused:       "for the pause to end",
	models.WaitRetryAfter:   "as the endpoint asked",
	models.WaitEndpointDown: "for the endpoint to come back",
	models.WaitOrdered:      "for an earlier event",
	models.WaitOwnPerMinute: "for the endpoint's own rate limit",
	models.WaitPerMinute:    "for the rate limit",
	models.WaitMaxInFlight:  "for a free slot",
}

// describe words an entry of a delivery's log.
func describe(d models.Delivery, i int) (ui.Tone, string) {
	switch entry := d.Log[i]; {
	case entry.Reason != nil && i < len(d.Log)-1:
		return ui.Plain, "Waited " + ui.Length(d.Log[i+1].At.Sub(entry.At)) + " " + waitWords[*entry.Reason]
	case entry.Reason != nil && *entry.Reason == waitingFor(d):
		return ui.Plain, "Waiting " + waitWords[*entry.Reason]
	case entry.Reason != nil:
		return ui.Plain, "Waited " + waitWords[*entry.Reason]
	case entry.Error != nil && *entry.Error == models.PassedOver:
		return ui.Plain, "Skipped"
	case entry.Outcome == string(models.Skipped):
		return ui.Plain, "Skipped, because the endpoint was off"
	case entry.Outcome == string(models.Filtered):
		return ui.Plain, "Filtered"
	case entry.Attempt == nil:
		return ui.Warn, "Not sent"
	case entry.Outcome == string(models.Delivered):
		return ui.Good, fmt.Sprintf("Attempt %d was delivered", *entry.Attempt)
	default:
		return ui.Bad, fmt.Sprintf("Attempt %d failed", *entry.Attempt)
	}
}
