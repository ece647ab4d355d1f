package models

// What a delivery can wait for besides the ceilings and a hold. The SQL function present_wait decides.
const (
	WaitPaused WaitReason = "paused"
	// WaitOrdered is for an earlier delivery with the same ordering key.
	WaitOrdered WaitReason = "ordered"
	// WaitRetry, WaitTurn and WaitEndpointOff describe a pending delivery, and are never in its log.
	WaitRetry       WaitReason = "retry"
	WaitTurn        WaitReason = "turn"
	WaitEndpointOff WaitReason = "endpoint_off"
)

// ThrottleReasons are those of the SQL function waits, which a throttled entry can have.
var ThrottleReasons = []WaitReason{WaitPaused, WaitRetryAfter, WaitEndpointDown, WaitOwnPerMinute, WaitPerMinute, WaitMaxInFlight}

// PassedOver is the error in the log of a delivery that was skipped on request.
const PassedOver = "somebody passed over it"
