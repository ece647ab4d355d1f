// Package expression runs endpoints' filters and transforms, which are written in CEL, within a bound on their cost.
package expression

import (
	"context"
	"errors"
	"fmt"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"doorstep/internal/turns"
)

// bodyMargin is what a transform's body may have beyond twice the event's data.
const bodyMargin = 16 << 10

// ErrCutOff ends an expression that has reached the limit of its cost.
var ErrCutOff = errors.New("it was cut off, because it takes too much time or memory on this event")

// An Event is what expressions can read.
type Event struct {
	ID, Type string
	Tags     []string
	Data     []byte // valid JSON
}

// A Pair is an endpoint's expressions. An empty filter takes everything, and an empty transform makes no body.
type Pair struct{ Filter, Transform string }

// A Result is what a pair made of an event.
type Result struct {
	Matches bool
	Body    []byte
	// Err is the filter's unless Matches is true, and then the transform's.
	Err error
}

// An Evaluator lets light evaluations run at once, and heavy ones one at a time.
type Evaluator struct{ heavy *turns.Turns }

// NewEvaluator returns an evaluator. A process needs one.
func NewEvaluator() *Evaluator { return &Evaluator{heavy: turns.New(1)} }

// Evaluate runs a pair on an event. Owners take turns at heavy work, and it fails only if ctx ends before a turn.
func (e *Evaluator) Evaluate(ctx context.Context, owner string, pair Pair, event Event) (Result, error) {
	// What proves heavy starts again, so that it holds no memory while it waits.
	if programs.has(pair.Filter) && programs.has(pair.Transform) {
		if result := pair.evaluate(event, lightCost); !errors.Is(result.Err, ErrCutOff) {
			return result, nil
		}
	}
	var result Result
	err := e.heavy.Run(ctx, owner, func() { result = pair.evaluate(event, maxCost) })
	return result, err
}

func (p Pair) evaluate(event Event, cost int) Result {
	run := &evaluation{event: event, meter: meter{left: cost}}
	run.data = node{raw: event.Data}
	if p.Filter != "" {
		if matches, err := run.test(p.Filter); !matches {
			return Result{Err: err}
		}
	}
	if p.Transform == "" {
		return Result{Matches: true}
	}
	value, err := run.eval(p.Transform)
	if err != nil {
		return Result{Matches: true, Err: err}
	}
	body, err := run.body(value)
	return Result{Matches: true, Body: body, Err: err}
}

// An evaluation gives one event's variables to expressions, which share its meter and what has been read of its data.
type evaluation struct {
	event Event
	data  node
	meter meter
}

func (e *evaluation) test(filter string) (bool, error) {
	value, err := e.eval(filter)
	if err == nil && value.Type() != types.BoolType {
		err = fmt.Errorf("its value is of the type %s, and not true or false", value.Type().TypeName())
	}
	return value == types.True, err
}

// body can still meet the meter's limit, since a list that was joined reads its items only now.
func (e *evaluation) body(value ref.Val) (body []byte, err error) {
	defer func() {
		if e.meter.left < 0 && recover() != nil {
			err = ErrCutOff
		}
	}()
	return encode(value, 2*len(e.event.Data)+bodyMargin)
}

func (e *evaluation) eval(source string) (ref.Val, error) {
	program, err := programs.get(source)
	if err != nil {
		return nil, err
	}
	value, _, err := program.Eval(e)
	if e.meter.left < 0 {
		return nil, ErrCutOff
	} else if err != nil {
		return nil, fmt.Errorf("%.200s", err.Error()) // it can quote the data
	}
	return value, nil
}

// ResolveName implements interpreter.Activation.
func (e *evaluation) ResolveName(name string) (any, bool) {
	switch name {
	case "data":
		return e.data.value(&e.meter), true
	case "type":
		return types.String(e.event.Type), true
	case "id":
		return types.String(e.event.ID), true
	case "tags":
		return types.NewStringList(types.DefaultTypeAdapter, e.event.Tags), true
	case meterVariable:
		return &e.meter, true
	}
	return nil, false
}

// Parent implements interpreter.Activation.
func (e *evaluation) Parent() interpreter.Activation { return nil }
