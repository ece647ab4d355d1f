package expression

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
	"cel.dev/cel-go/parser"
)

const (
	chargeFunction = "@charge"
	// usualWeight covers a function that makes runes of its text, or escapes it.
	usualWeight = 6
	// zoneCost is that of loading a time zone, which the library does at each call.
	zoneCost = 32 << 10
	// formatCost is that of writing out the longest number.
	formatCost = 4 << 10
	// maxPatternSize bounds the memory of an expression's regular expressions, and the time to compile them.
	maxPatternSize = 2000
)

var (
	// free are the functions that pass their arguments on unread.
	free = []string{
		operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional, operators.NotStrictlyFalse,
		operators.OptSelect, overloads.TypeConvertDyn, overloads.TypeConvertType, "or", "orValue", "hasValue", "value",
	}
	// weights has the cost of each byte of a function's arguments, where that is not usualWeight.
	weights = map[string]int{
		operators.Add: 1, operators.Equals: 1, operators.NotEquals: 1, operators.In: 1, operators.Index: 1, operators.OptIndex: 1,
		overloads.Size: 1, overloads.Contains: 1, overloads.StartsWith: 1, overloads.EndsWith: 1,
		"split": 24, "format": 16,
	}
	// products are the functions whose cost can be their receiver's size times that of the argument at this place.
	products = map[string]int{"replace": 1, "join": 0, "indexOf": 0, "lastIndexOf": 0}
)

// A pricing puts a charge before each argument of a function, and each round of a loop.
type pricing struct {
	*tree
	prices      map[int64]price
	patternSize int
}

func (p *pricing) addCharges() error {
	for _, e := range nodes(p.Expr()) {
		switch e.Kind() { //nolint:exhaustive // The other kinds take a fixed time.
		case ast.CallKind:
			if err := p.priceCall(e); err != nil {
				return err
			}
		case ast.ComprehensionKind:
			p.priceLoop(e)
		case ast.MapKind:
			hashed := func(key ast.Expr) ast.Expr { return p.charged(key, price{weight: 1, fixed: 4 * valueCost}) }
			p.replaceEntries(e, hashed, func(value ast.Expr) ast.Expr { return value })
		case ast.StructKind:
			return p.fault(e, "messages cannot be built; use a map")
		}
	}
	return nil
}

func (p *pricing) charged(e ast.Expr, cost price) ast.Expr {
	wrapped := p.wrap(chargeFunction, e)
	p.prices[wrapped.ID()] = cost
	return wrapped
}

func (p *pricing) decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := step.(interpreter.InterpretableCall); ok && call.Function() == chargeFunction {
		return &charge{InterpretableV2: call.Args()[0], price: p.prices[call.ID()]}, nil
	}
	return step, nil
}

func (p *pricing) priceLoop(e ast.Expr) {
	loop := e.AsComprehension()
	round := p.charged(loop.LoopCondition(), price{fixed: stepCost * len(nodes(loop.LoopStep()))})
	e.SetKindCase(p.NewComprehension(e.ID(), loop.IterRange(), loop.IterVar(), loop.AccuVar(), loop.AccuInit(), round, loop.LoopStep(), loop.Result()))
}

func (p *pricing) priceCall(e ast.Expr) error {
	call := e.AsCall()
	name, operands := call.FunctionName(), slices.Clone(call.Args())
	if call.IsMemberFunction() {
		operands = slices.Insert(operands, 0, call.Target())
	}
	// A loop adds to its result in place, and each round is paid for.
	if slices.Contains(free, name) || len(operands) == 0 || operands[0].AsIdent() == parser.HiddenAccumulatorName {
		return nil
	}
	prices := slices.Repeat([]price{{weight: cmp.Or(weights[name], usualWeight)}}, len(operands))
	switch place, isProduct := products[name]; {
	case isProduct && len(operands) > place+1:
		prices[0].call, prices[0].isReceiver = e.ID(), true
		prices[place+1].call = e.ID()
	case name == operators.Index || name == operators.OptIndex:
		prices[0] = price{}
	case strings.HasPrefix(name, "get") && len(operands) == 2:
		prices[1].fixed = zoneCost
	case name == "format":
		prices[0].fixed = formatCost
	case name == overloads.Matches:
		size, err := p.measurePattern(operands[1])
		if err != nil {
			return err
		}
		prices[0].weight, prices[1] = 4*size, price{}
	}
	for i, cost := range prices {
		if cost != (price{}) {
			operands[i] = p.charged(operands[i], cost)
		}
	}
	if call.IsMemberFunction() {
		e.SetKindCase(p.NewMemberCall(e.ID(), name, operands[0], operands[1:]...))
	} else {
		e.SetKindCase(p.NewCall(e.ID(), name, operands...))
	}
	return nil
}

// measurePattern returns the most steps that a regular expression takes for each byte of text.
func (p *pricing) measurePattern(e ast.Expr) (int, error) {
	pattern, isText := e.AsLiteral().(types.String)
	if !isText {
		return 0, p.fault(e, "the pattern of matches must be written out, as a string")
	}
	tooLarge := p.fault(e, "the expression's patterns are too large")
	if p.patternSize += 2 * len(pattern); p.patternSize > maxPatternSize {
		return 0, tooLarge
	}
	parsed, err := syntax.Parse(string(pattern), syntax.Perl)
	if err != nil {
		return 0, p.fault(e, "%s", err)
	}
	compiled, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0, p.fault(e, "%s", err)
	}
	for _, instruction := range compiled.Inst {
		p.patternSize += 1 + len(instruction.Rune)/8
	}
	if p.patternSize > maxPatternSize {
		return 0, tooLarge
	}
	return len(compiled.Inst), nil
}
