package expression

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// A unit of cost is about a byte of memory, or a few nanoseconds.
const (
	maxCost = 32 << 20
	// lightCost is what an evaluation may use without waiting for a turn.
	lightCost = 256 << 10
	// valueCost is that of holding or visiting one value, and stepCost that of one step of a loop's body.
	valueCost = 32
	stepCost  = 32
)

// meterVariable cannot be typed in an expression.
const meterVariable = "@meter"

// A meter is charged before the work is done. The library's own limits charge afterwards, when the memory is taken.
type meter struct {
	left int
	// receivers has the size of the latest receiver of each call whose cost is a product.
	receivers map[int64]int
}

func (m *meter) charge(cost int) {
	if m.left -= cost; m.left < 0 {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded}) // the library's way to end an evaluation
	}
}

// chargeFor charges weight for each byte of a value and all that it holds, as it goes: a value can hold another many times over.
func (m *meter) chargeFor(value ref.Val, weight int) {
	m.charge(valueCost)
	switch value := value.(type) {
	case types.String:
		m.charge(weight * len(value))
	case types.Bytes:
		m.charge(weight * len(value))
	case fromJSON:
		m.charge(weight * len(value.source()))
	case *types.Optional:
		if value.HasValue() {
			m.chargeFor(value.GetValue(), weight)
		}
	case traits.Lister:
		for item := range items(value) {
			m.chargeFor(item, weight)
		}
	case traits.Mapper:
		for key := range items(value) {
			m.chargeFor(key, weight)
			m.chargeFor(value.Get(key), weight)
		}
	}
}

// A price is what a function's argument, or a loop's round, costs.
type price struct {
	fixed, weight int
	// call is the id of a call whose cost is its receiver's size times an argument's, or 0.
	call       int64
	isReceiver bool
}

// A charge passes on a value, once the meter has been charged for it.
type charge struct {
	interpreter.InterpretableV2
	price
}

// Eval implements interpreter.Interpretable.
func (c *charge) Eval(variables interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(variables, c.Exec)
}

// Exec implements interpreter.InterpretableV2.
func (c *charge) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := c.InterpretableV2.Exec(frame)
	variable, _ := frame.ResolveName(meterVariable)
	m, _ := variable.(*meter)
	if m.charge(c.fixed); c.weight == 0 {
		return value
	}
	before := m.left
	m.chargeFor(value, c.weight)
	size := (before - m.left - valueCost) / c.weight
	switch {
	case c.call == 0:
	case c.isReceiver && m.receivers == nil:
		m.receivers = map[int64]int{c.call: size}
	case c.isReceiver:
		m.receivers[c.call] = size
	default:
		m.charge(m.receivers[c.call] * size)
	}
	return flattened(value)
}

// flattened copies a list. The library joins lists without copying, and a chain of those is slow to read.
func flattened(value ref.Val) ref.Val {
	list, isList := value.(traits.Lister)
	if _, isJSON := value.(fromJSON); !isList || isJSON {
		return value
	}
	var flat []ref.Val
	for item := range items(list) {
		flat = append(flat, item)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, flat)
}
