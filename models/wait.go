package models

// What a delivery can wait for besides the ceilings and a hold. The SQL function present_wait decides.
const (
	WaitPaused WaitReason = "paused"
	// WaitRetry, WaitTurn and WaitEndpointOff describe a pending delivery, and are never in its log.
	WaitRetry       WaitReason = "retry"
	WaitTurn        WaitReason = "turn"
	WaitEndpointOff WaitReason = "endpoint_off"
)

// ThrottleReasons are those of the SQL function waits, which a throttled entry can have.
var ThrottleReasons = []WaitReason{WaitPaused, WaitRetryAfter, WaitEndpointDown, WaitPerMinute, WaitMaxInFlight}
