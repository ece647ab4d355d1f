package models

import (
	"slices"

	"github.com/oapi-codegen/nullable"
)

// Limits are an organisation's ceilings.
type Limits struct {
	MaxEndpoints int `json:"max_endpoints" doc:"Endpoints, across all of its apps."`
	PerMinute    int `json:"per_minute" doc:"Attempts started in any 60 seconds; 0 is no budget."`
	MaxInFlight  int `json:"max_in_flight" doc:"Attempts in flight."`
}

// The highest values of the ceilings.
const (
	MaxMaxEndpoints = 1_000_000
	MaxPerMinute    = 1_000_000_000
	MaxMaxInFlight  = 1_000_000
)

// A LimitsChange sets some ceilings. One that is null goes back to the operator's default.
type LimitsChange struct {
	MaxEndpoints nullable.Nullable[int] `json:"max_endpoints,omitzero" nullable:"true" doc:"Endpoints, across all of its apps; null follows the default."`
	PerMinute    nullable.Nullable[int] `json:"per_minute,omitzero" nullable:"true" doc:"Attempts started in any 60 seconds; 0 is no budget; null follows the default."`
	MaxInFlight  nullable.Nullable[int] `json:"max_in_flight,omitzero" nullable:"true" doc:"Attempts in flight; null follows the default."`
}

// A Policy is the schedule and the ceilings in force.
type Policy struct {
	Retry  Retry  `json:"retry"`
	Limits Limits `json:"limits"`
	// Format is set only in the operator's defaults.
	Format string `json:"-"`
}

// Overrides are the parts of its policy that an organisation has set. The rest follow the operator's defaults.
type Overrides struct {
	RetryPreset    *string `audit:"retry"`
	RetryDelays    []int   `bun:",array" audit:"retry"`
	TimeoutSeconds *int    `audit:"retry"`
	MaxEndpoints   *int    `audit:"limits"`
	PerMinute      *int    `audit:"limits"`
	MaxInFlight    *int    `audit:"limits"`
}

// Over returns the policy in force, given the operator's defaults.
func (o *Overrides) Over(defaults Policy) Policy {
	retry := defaults.Retry
	if o.RetryPreset != nil {
		retry = RetryPresets[*o.RetryPreset]
	} else if o.RetryDelays != nil {
		retry.Preset, retry.DelaysSeconds = "", o.RetryDelays
	}
	if o.TimeoutSeconds != nil {
		retry.TimeoutSeconds = o.TimeoutSeconds
	}
	return Policy{Retry: retry, Limits: Limits{
		MaxEndpoints: valueOr(o.MaxEndpoints, defaults.Limits.MaxEndpoints),
		PerMinute:    valueOr(o.PerMinute, defaults.Limits.PerMinute),
		MaxInFlight:  valueOr(o.MaxInFlight, defaults.Limits.MaxInFlight),
	}}
}

// setRetry replaces the schedule. An empty one follows the operator's default.
func (o *Overrides) setRetry(r Retry) error {
	if err := r.check(); err != nil {
		return err
	}
	o.RetryPreset, o.RetryDelays, o.TimeoutSeconds = nil, r.DelaysSeconds, r.TimeoutSeconds
	if r.Preset == "" {
		return nil
	}
	// A schedule that was read from the API names its preset and lists its waits; it can be sent back.
	preset := RetryPresets[r.Preset]
	if r.DelaysSeconds != nil && !slices.Equal(r.DelaysSeconds, preset.DelaysSeconds) {
		return Invalid("retry", "takes a preset or delays_seconds, not both")
	}
	// The timeout is stored because the database times leases by it.
	o.RetryPreset, o.RetryDelays, o.TimeoutSeconds = &r.Preset, nil, new(valueOr(r.TimeoutSeconds, *preset.TimeoutSeconds))
	return nil
}

func (o *Overrides) setLimits(change LimitsChange) error {
	for _, limit := range []struct {
		field     string
		change    nullable.Nullable[int]
		target    **int
		low, high int
	}{
		{"limits.max_endpoints", change.MaxEndpoints, &o.MaxEndpoints, 0, MaxMaxEndpoints},
		{"limits.per_minute", change.PerMinute, &o.PerMinute, 0, MaxPerMinute},
		{"limits.max_in_flight", change.MaxInFlight, &o.MaxInFlight, 1, MaxMaxInFlight},
	} {
		if limit.change.IsNull() {
			*limit.target = nil
		} else if value, err := limit.change.Get(); err == nil {
			if err := checkRange(limit.field, value, limit.low, limit.high); err != nil {
				return err
			}
			*limit.target = &value
		}
	}
	return nil
}
