package expression

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var invoice = Event{ID: "inv:1", Type: "invoice.paid", Tags: []string{"eu"}, Data: []byte(` {
	"number": "A<1>", "big": 9007199254740993, "huge": 18446744073709551615, "price": 12.5, "none": null, "twice": 1, "twice": 2,
	"at": "2027-01-02T23:30:00Z", "lines": [{"sku": "x", "n": 2}, {"sku": "y", "n": 3}], "exact": {"z": 1.10, "a": "\u00e9"}}`)}

func evaluate(t testing.TB, pair Pair, event Event) Result {
	result, err := NewEvaluator().Evaluate(t.Context(), "acme", pair, event)
	require.NoError(t, err)
	return result
}

func TestTransforms(t *testing.T) {
	for source, want := range map[string]string{
		`{"text": "Paid: " + data.number}`:                        `{"text":"Paid: A<1>"}`,
		`[id, type, tags]`:                                        `["inv:1","invoice.paid",["eu"]]`,
		`[data.big, data.big + 1, data.huge, data.price]`:         `[9007199254740993,9007199254740994,18446744073709551615,12.5]`,
		`{"b": data.exact, "a": data.none, 1: data.twice}`:        `{"1":2,"a":null,"b":{"z":1.10,"a":"\u00e9"}}`,
		`data.exact.map(name, name)`:                              `["z","a"]`,
		`data.lines.filter(l, l.n > 2.5).map(l, l.sku) + ["z"]`:   `["y","z"]`,
		`(data.lines + data.lines)[2]["sku"]`:                     `"x"`,
		`data.lines.map(l, l.sku).join(", ")`:                     `"x, y"`,
		`{"a": data.?gone.orValue("-"), ?"b": data.?gone}`:        `{"a":"-"}`,
		`[?data.?gone, data.?price.optMap(p, p * 2.0)]`:           `[25]`,
		`data.number.replace("<", "&lt;").lowerAscii()`:           `"a&lt;1>"`,
		`"%s costs %.2f".format([data.number, data.price])`:       `"A<1> costs 12.50"`,
		`json.encode({"n": data.big})`:                            `"{\"n\":9007199254740993}"`,
		`[base64.encode(b"hi"), b"hi", duration("90s")]`:          `["aGk=","aGk=","90s"]`,
		`timestamp(data.at).getDate("+02:00")`:                    `3`,
		`has(data.lines) ? size(data.lines) : 0`:                  `2`,
		`[type(data.price) == double, data.lines[0] != {"a": 1}]`: `[true,true]`,
		`{"a": {"b": 1}}.a.b + 1`:                                 `2`,
	} {
		result := evaluate(t, Pair{Transform: source}, invoice)
		if assert.NoError(t, result.Err, source) {
			assert.Equal(t, want, string(result.Body), source)
		}
	}
	for source, want := range map[string]string{
		`data.gone`:        "no such key: gone",
		`data.number + 1`:  "no such overload",
		`data.price / 0.0`: "no form for the number +Inf",
		`type(1)`:          "no form for a value",
		`{1: 1, "1": 2}`:   "twice",
		`[1,2,3,4,5,6,7,8,9].map(a, [1,2,3,4,5,6,7,8,9].map(b, [data, data]))`: "longer than the limit",
	} {
		result := evaluate(t, Pair{Transform: source}, invoice)
		assert.True(t, result.Matches, source)
		assert.ErrorContains(t, result.Err, want, source)
	}
}

func TestFilters(t *testing.T) {
	for source, want := range map[string]bool{
		`data.big == 9007199254740993`:                            true,
		`data.big == 9007199254740992`:                            false,
		`data.price > 12 && data.lines[0].n == 2.0`:               true,
		`"eu" in tags && type.startsWith("invoice.")`:             true,
		`data.number.matches("^A.\\d") && "exact" in data`:        true,
		`data.lines.exists_one(l, l.sku in ["x", "q"])`:           true,
		`data.lines.all(l, l.n > 2)`:                              false,
		`data.gone == 1 || data.lines[1] == {"sku": "y", "n": 3}`: true,
	} {
		assert.Equal(t, Result{Matches: want}, evaluate(t, Pair{Filter: source}, invoice), source)
	}
	for source, want := range map[string]string{`data.region == "eu"`: "no such key: region", `data.number`: "not true or false"} {
		result := evaluate(t, Pair{Filter: source, Transform: "1"}, invoice)
		assert.False(t, result.Matches, source)
		assert.ErrorContains(t, result.Err, want, source)
	}
}

func TestWhatCannotBeSaved(t *testing.T) {
	for source, want := range map[string]string{
		"true &&\n  dta.a":               "at line 2, column 3: undeclared reference to 'dta'",
		`data.a = 1`:                     "at line 1, column 8",
		`type + "x"`:                     "not true or false",
		`id.matches(type)`:               "at line 1, column 12: the pattern of matches must be written out",
		`id.matches("(")`:                "missing closing )",
		`id.matches("^\\pL{900}$")`:      "too large",
		`google.protobuf.Value{} == 1`:   "messages cannot be built",
		strings.Repeat("é", MaxLength+1): "limit of 4096",
	} {
		assert.ErrorContains(t, CheckFilter(source), want, "%.80s", source)
	}
}

func TestTheCheckerMeetsNoTypeThatNests(t *testing.T) {
	for source, want := range map[string]string{
		`[1].map(a, [a]).map(a, {a: a})`: "list(dyn)",
		`{1: {2: [3]}}`:                  "map(dyn, dyn)",
		`optional.of(optional.of(1))`:    "optional_type(dyn)",
		`type(type(1))`:                  "type(dyn)",
	} {
		compiled, err := compile(source)
		require.NoError(t, err)
		assert.Equal(t, want, compiled.gives.String(), source)
	}
}

// costly has expressions that would each take minutes or gigabytes, with the data that lets them.
func costly() map[string]struct{ source, data string } {
	text := `{"s":"` + strings.Repeat("a", 1<<20-10) + `"}`
	halves := `{"s":"` + strings.Repeat("a", 1<<19) + `","t":"` + strings.Repeat("a", 1<<18) + `b"}`
	list := func(item string, n int) string { return `{"l":[` + strings.Repeat(item+",", n) + item + `]}` }
	return map[string]struct{ source, data string }{
		"doubled text":  {`["aaaaaaaa"]` + strings.Repeat(`.map(a, a+a+a+a+a+a+a+a+a+a)`, 12), `1`},
		"doubled list":  {`[[1]]` + strings.Repeat(`.map(a, a+a+a+a+a+a+a+a+a+a)`, 12), `1`},
		"shared list":   {`[1]` + strings.Repeat(`.map(a, [a,a,a,a,a,a,a,a,a,a])`, 14) + `.exists(a, a == a)`, `1`},
		"doubled type":  {`[1]` + strings.Repeat(`.map(a, {a: a})`, 60) + `.map(a, data.l.map(b, data.l.map(c, a)))`, list("0", 1000)},
		"chained list":  {`data.l.map(a, data.l` + strings.Repeat(`+[1]`, 200) + `)`, list("0", 1000)},
		"nested loops":  {`data.l.all(a, data.l.all(b, data.l.all(c, true)))`, list("0", 10_000)},
		"many maps":     {`data.l.map(a, data.l.map(b, {1: {2: {}}}))`, list("0", 10_000)},
		"many errors":   {`data.l.exists(a, data.l.exists(b, b.gone))`, list("{}", 10_000)},
		"many objects":  {`data.l.map(a, a.b)`, list(`{"b":0}`, 130_000)},
		"equal objects": {`data.l.all(a, data.l == data.l)`, list(`{}`, 10_000)},
		"replace":       {`data.s.replace("", data.s)`, text},
		"join":          {`data.l.map(a, "").join("` + strings.Repeat("x", 4000) + `")`, list("0", 50_000)},
		"search":        {`data.s.indexOf(data.t)`, halves},
		"split":         {`[data.s.split(""), data.s.split("")]`, text},
		"pattern":       {`data.s.matches("(a*){300}b")`, text},
		"many patterns": {`data.l.exists(a, a.matches("(a*){300}b"))`, list(`"aaaaaaaaaaaaaaaa"`, 10_000)},
		"time zones":    {`data.l.all(a, data.l.all(b, timestamp(0).getHours("Europe/Paris") > -1 || true))`, list("0", 10_000)},
		"formats":       {`data.l.map(a, data.l.map(b, "%.20f".format([1e308])))`, list("0", 10_000)},
		"encodings":     {`data.l.map(a, json.encode(data))`, list("0", 10_000)},
		"long keys":     {`[1,2,3,4,5,6,7,8].map(a, [1,2,3,4,5,6,7,8].map(b, {data.s: 1}))`, text},
	}
}

func TestWhatIsCostlyIsCutOff(t *testing.T) {
	for name, c := range costly() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, CheckTransform(c.source))
			assert.ErrorIs(t, evaluate(t, Pair{Transform: c.source}, Event{Data: []byte(c.data)}).Err, ErrCutOff)
		})
	}
}

func TestAnOrdinaryExpressionFitsTheLargestEvent(t *testing.T) {
	line := `{"sku":"` + strings.Repeat("x", 180) + `","n":2}`
	event := Event{Data: []byte(`{"lines":[` + strings.Repeat(line+",", 5000) + line + `]}`)}
	result := evaluate(t, Pair{Filter: `data.lines.all(l, l.n > 1)`, Transform: `{"all": data, "skus": data.lines.map(l, l.sku)}`}, event)
	require.NoError(t, result.Err)
	assert.Greater(t, len(result.Body), 1_800_000)
}

func TestTheMeterCoversWritingTheBody(t *testing.T) {
	joined := func(items int) Result {
		data := `{"l":[` + strings.Repeat(`{"a":1},`, items) + `1]}`
		return evaluate(t, Pair{Transform: `data.l + [2]`}, Event{Data: []byte(data)})
	}
	require.NoError(t, CheckTransform(`data.l + [2]`))
	assert.Len(t, joined(1000).Body, 8005, "it proves heavy only then")
	assert.ErrorIs(t, joined(100_000).Err, ErrCutOff)
}

func TestOnlyHeavyWorkWaitsForATurn(t *testing.T) {
	evaluator, pair := NewEvaluator(), Pair{Filter: `data != ""`}
	require.NoError(t, CheckFilter(pair.Filter))
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, evaluator.heavy.Run(ctx, "busy", func() {
		cancel()
		result, err := evaluator.Evaluate(ctx, "quiet", pair, invoice)
		require.NoError(t, err)
		assert.True(t, result.Matches)
		_, err = evaluator.Evaluate(ctx, "quiet", pair, Event{Data: []byte(`"` + strings.Repeat("a", lightCost) + `"`)})
		assert.ErrorIs(t, err, context.Canceled)
	}))
}

func TestTheCacheIsBounded(t *testing.T) {
	c := newCache()
	source := func(i int) string { return fmt.Sprintf(`"%04000d"`, i) }
	for i := range 200 {
		_, err := c.get(source(i))
		require.NoError(t, err)
	}
	assert.Equal(t, mostSize/len(source(0)), c.recent.Len())
	assert.True(t, c.has(source(199)))
}

// BenchmarkCostly shows the most time and memory that an evaluation takes before it is cut off.
func BenchmarkCostly(b *testing.B) {
	for name, c := range costly() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			event := Event{Data: []byte(c.data)}
			for b.Loop() {
				evaluate(b, Pair{Transform: c.source}, event)
			}
		})
	}
}
