package expression

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// MaxLength is the most characters of an expression.
const MaxLength = 4096

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("data", cel.DynType),
		cel.Variable("type", cel.StringType),
		cel.Variable("id", cel.StringType),
		cel.Variable("tags", cel.ListType(cel.StringType)),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		ext.Strings(ext.StringsMaxPrecision(20)),
		ext.Encoders(ext.EncodersVersion(0)), // base64 alone: the library's json.encode rounds large whole numbers
		cel.Function("json.encode", cel.Overload("json_encode", []*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(jsonText))),
	)
})

func jsonText(value ref.Val) ref.Val {
	text, err := encode(value, maxCost)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

// CheckTransform returns what is wrong with an expression, and where, or nil.
func CheckTransform(source string) error {
	_, err := programs.get(source)
	return err
}

// CheckFilter is CheckTransform for an expression that must be true or false.
func CheckFilter(source string) error {
	program, err := programs.get(source)
	if err == nil && program.gives.Kind() != types.BoolKind && program.gives.Kind() != types.DynKind {
		return fmt.Errorf("at line 1, column 1: its value is of the type %s, and not true or false", program.gives.TypeName())
	}
	return err
}

type program struct {
	cel.Program
	gives *cel.Type
	// size stands for its memory, in characters of source.
	size int
}

func compile(source string) (*program, error) {
	if utf8.RuneCountInString(source) > MaxLength {
		return nil, fmt.Errorf("at character %d: it is longer than the limit of %d characters", MaxLength+1, MaxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	newTree(parsed).loosenLiterals()
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	priced := &pricing{tree: newTree(checked), prices: map[int64]price{}}
	if err := priced.addCharges(); err != nil {
		return nil, err
	}
	planned, err := env.PlanProgram(priced.AST, cel.CustomDecoratorV2(priced.decorate), cel.OptimizeRegex(interpreter.MatchesRegexOptimization))
	if err != nil {
		return nil, err
	}
	return &program{Program: planned, gives: checked.OutputType(), size: len(source) + priced.patternSize}, nil
}

func firstIssue(issues *cel.Issues) error {
	issue := issues.Errors()[0]
	message := strings.TrimSuffix(issue.Message, " (in container '')")
	if issue.Location.Line() < 1 {
		return fmt.Errorf("as a whole: %.300s", message)
	}
	return fmt.Errorf("at line %d, column %d: %.300s", issue.Location.Line(), issue.Location.Column()+1, message)
}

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

// loosenLiterals hides from the checker the types of what a map literal holds. A chain of {a: a} would double its type each time.
func (t *tree) loosenLiterals() {
	loosen := func(e ast.Expr) ast.Expr { return t.wrap(overloads.TypeConvertDyn, e) }
	for _, e := range nodes(t.Expr()) {
		if e.Kind() == ast.MapKind {
			t.replaceEntries(e, loosen, loosen)
		}
	}
}

func (t *tree) fault(at ast.Expr, format string, args ...any) error {
	place := t.SourceInfo().GetStartLocation(at.ID())
	return fmt.Errorf("at line %d, column %d: %s", place.Line(), place.Column()+1, fmt.Sprintf(format, args...))
}
