package expression

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
)

// A tree is an expression that is being rewritten.
type tree struct {
	*ast.AST
	ast.ExprFactory
	lastID int64
}

func newTree(compiled *cel.Ast) *tree {
	return &tree{AST: compiled.NativeRep(), ExprFactory: ast.NewExprFactory(), lastID: ast.MaxID(compiled.NativeRep())}
}

func (t *tree) wrap(function string, argument ast.Expr) ast.Expr {
	t.lastID++
	return t.NewCall(t.lastID, function, argument)
}

// nodes lists an expression and all within it, the inner ones first.
func nodes(root ast.Expr) (all []ast.Expr) {
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) { all = append(all, e) }))
	return all
}

// replaceEntries gives each entry of a map literal a new key and value.
func (t *tree) replaceEntries(literal ast.Expr, key, value func(ast.Expr) ast.Expr) {
	var entries []ast.EntryExpr
	for _, entry := range literal.AsMap().Entries() {
		old := entry.AsMapEntry()
		entries = append(entries, t.NewMapEntry(entry.ID(), key(old.Key()), value(old.Value()), old.IsOptional()))
	}
	literal.SetKindCase(t.NewMap(literal.ID(), entries))
}

// containers are the functions whose type holds their argument's.
var containers = []string{overloads.TypeConvertType, "of", "ofNonZeroValue"}

// loosenTypes hides from the checker what lists, maps and the like hold. It takes minutes over types that nest deeply.
func (t *tree) loosenTypes() {
	loosen := func(e ast.Expr) ast.Expr { return t.wrap(overloads.TypeConvertDyn, e) }
	for _, e := range nodes(t.Expr()) {
		switch call := e.AsCall(); {
		case e.Kind() == ast.MapKind:
			t.replaceEntries(e, loosen, loosen)
		case e.Kind() == ast.ListKind:
			var elements []ast.Expr
			for _, element := range e.AsList().Elements() {
				elements = append(elements, loosen(element))
			}
			e.SetKindCase(t.NewList(e.ID(), elements, e.AsList().OptionalIndices()))
		case slices.Contains(containers, call.FunctionName()) && len(call.Args()) == 1:
			operands := operandsOf(call)
			operands[len(operands)-1] = loosen(call.Args()[0])
			t.replaceOperands(e, operands)
		}
	}
}

// operandsOf lists a call's receiver, if it has one, and its arguments.
func operandsOf(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return slices.Clone(call.Args())
}

func (t *tree) replaceOperands(e ast.Expr, operands []ast.Expr) {
	if call := e.AsCall(); call.IsMemberFunction() {
		e.SetKindCase(t.NewMemberCall(e.ID(), call.FunctionName(), operands[0], operands[1:]...))
	} else {
		e.SetKindCase(t.NewCall(e.ID(), call.FunctionName(), operands...))
	}
}

func (t *tree) fault(at ast.Expr, format string, args ...any) error {
	place := t.SourceInfo().GetStartLocation(at.ID())
	return fmt.Errorf("at line %d, column %d: %s", place.Line(), place.Column()+1, fmt.Sprintf(format, args...))
}
