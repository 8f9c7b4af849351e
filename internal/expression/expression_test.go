package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

const sample = `{"ball": {"x": 10, "y": 2.5}, "count": 7, "type": "orc", "none": null, "vitals.hp": 40, "my key": true,
	"enemies": [{"d": 9}, {"d": 3}], "grid": {"b": 2, "a": 1}}`

type board struct {
	expr   *Expr
	values map[string]any
}

func (b board) Value(i int) (any, bool) {
	v, ok := b.values[b.expr.Keys[i]]
	return v, ok
}

func run(t testing.TB, source string) (any, error) {
	t.Helper()
	e, err := Compile(source)
	if err != nil {
		return nil, err
	}
	b := board{expr: e}
	if err := json.Unmarshal([]byte(sample), &b.values); err != nil {
		t.Fatal(err)
	}
	return new(Machine).Run(e, b)
}

func TestResults(t *testing.T) {
	for source, want := range map[string]string{
		`ball.x < count + 4`:                   "true",
		`ball["y"] * 2`:                        "5",
		`count % 2 == 1`:                       "true",
		`type == "orc" and count in [7, 8]`:    "true",
		`vitals.hp`:                            "40",
		`$env["my key"]`:                       "true",
		`$env["vitals.hp"] / 16`:               "2.5",
		`none == nil`:                          "true",
		`absent ?? 3`:                          "3",
		`ball.z ?? absent ?? 4`:                "4",
		`absent?.x == nil`:                     "true",
		`enemies[5].d ?? -1`:                   "-1",
		`enemies[count - 6].d`:                 "3",
		`enemies[-1].d`:                        "3",
		`any(enemies, .d < 5)`:                 "true",
		`sortBy(enemies, .d)[0].d`:             "3",
		`count(enemies, (.hp ?? 0) == 0)`:      "2",
		`reduce(enemies, #acc + .d, 0)`:        "12",
		`count > 0 or absent`:                  "true",
		`let twice = count * 2; twice + twice`: "28",
		`keys(grid)`:                           "[a b]",
		`values(grid)`:                         "[1 2]",
		`sqrt(ball.x - 1)`:                     "3",
		`count > 5 ? "big" : "small"`:          "big",
		`type matches "^o" && !(count < 0)`:    "true",
		`"n=" + string(count)`:                 "n=7",
		`{x: ball.x}`:                          "map[x:10]",
		`split("a,b", ",")[1]`:                 "b",
		`1 < count < 9`:                        "true",
		`1 < ball.x < 11`:                      "true",
		`type not matches "x" + type`:          "true",
		`let absent = absent ?? 5; absent`:     "5",
		`(let ball = 1; ball) + ball.x`:        "11",
		`trim(" a ") + trim("éaüé", "üé")`:     "aa",
		`string(count * 1000000)`:              "7000000",
		`string([none, grid, "<"])`:            `[null,{"a":1,"b":2},"<"]`,
		`[sin(pi()), cos(radians(60)), tan(pi() / 4), hypot(3, 4)]`:     "[0 0.5 1 5]",
		`map([atan2(-1, -1), asin(1), acos(0.5), atan(1)], degrees(#))`: "[-135 90 60 45]",
		`capture("a 12 b", "\\d+")`:                                     "12",
		`capture("a 12 b", "(\\d)2")`:                                   "1",
		`capture("k=v", "(.)=(.)(x)?")`:                                 "[k v ]",
		`capture("k=v", "(?P<key>.)=(.)").key`:                          "k",
		`capture(type, "z") ?? "none"`:                                  "none",
		`capture(type, "(z)(z)")[1] ?? "none"`:                          "none",
		`"a1 b2" | captureAll("(.)(\\d)")`:                              "[[a 1] [b 2]]",
		`captureAll(type, "z")`:                                         "[]",
		`quote('a"<') + quote(count)`:                                   `"a\"<""7"`,
		`let pi = 3; let degrees = pi * 2; degrees + floor(pi())`:       "9",
		`quote ?? sin ?? 1`:                                             "1",
		`count not in 1..3`:                                             "true",
	} {
		got, err := run(t, source)
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s = %v, %v; want %s", source, got, err, want)
		}
	}
}

func TestWhatIsAbsentIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		`absent == nil`:    "absent",
		`absent != 3`:      "absent",
		`paddle.x > 0`:     "paddle",
		`not (ball.z > 0)`: "ball.z",
		`none.x == nil`:    "none.x",
	} {
		_, err := run(t, source)
		if missing, ok := errors.AsType[*MissingError](err); !ok || missing.Name != want {
			t.Errorf("%s: got %v, want %s to be missing", source, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		strings.Repeat("1 < (", 99) + "1" + strings.Repeat(") < 1", 99): "nested too deeply",

		`ball.x <`:         "column",
		`type matches "("`: "missing closing )",
		`type matches "a{999}b{999}c{999}d{999}e{999}"`: "the limit is 4096",
		`capture(type, "(")`:                            "missing closing )",
		`capture(type)`:                                 "a text and a pattern",
		`now()`:                                         `no function "now"`,
		`date("2020-01-01")`:                            `no function "date"`,
		`toPairs(grid)`:                                 `no function "toPairs"`,
		`sqr(4)`:                                        `did you mean "sqrt"`,
		`ball.x.String()`:                               "no methods",
		`$env[type]`:                                    "literal key",
		`len($env)`:                                     "literal key",
		`1 + "a"`:                                       "mismatched types",
		strings.Repeat("1+", 3000) + "1":                "the limit is 4096",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.30s) = %v, want an error with %q", source, err, want)
		}
	}
}

func TestRunawaysAreStopped(t *testing.T) {
	doubling := []byte("let a0 = [1, 1]; ")
	for i := 1; i < 60; i++ {
		doubling = fmt.Appendf(doubling, "let a%d = [a%d, a%d]; ", i, i-1, i-1)
	}
	for _, source := range []string{
		`all(1..999, all(1..999, all(1..999, true)))`,
		`len(1..999999999999) > 0`,
		`len(repeat(repeat("x", 100000), 100000)) > 0`,
		`reduce(1..80, [#acc, #acc], 0) == 1`,
		`len(reduce(1..80, #acc + #acc, "x")) > 1`,
		`repeat("a", 100000) matches "(a?){900}b"`,
		`captureAll(repeat("a", 100000), "a*b|a")`,
		string(doubling) + "a59 == a58",
		strings.Repeat("string([", 60) + `"x"` + strings.Repeat("])", 60),
		"all(1..20000, #" + strings.Repeat("+1", 1500) + " > 0)",
		`let o = fromJSON('{"' + repeat("k", 200000) + '": 1}'); all(1..9000, o == o)`,
	} {
		if _, err := run(t, source); !errors.Is(err, ErrTooMuchWork) {
			t.Errorf("%.50s: got %v, want %v", source, err, ErrTooMuchWork)
		}
	}
}

func TestACaptureThatFindsNothingIsAnError(t *testing.T) {
	if got, err := run(t, `capture(type, "z")`); err == nil || !strings.Contains(err.Error(), `matches nothing in "orc"`) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTakingAPartCostsThatPartAlone(t *testing.T) {
	const source = `let rows = map(1..100, 1..100); all(0..99, rows[#][#] == # + 1)`
	if got, err := run(t, source); got != true {
		t.Errorf("%s = %v, %v", source, got, err)
	}
	e, err := Compile(`all(0..999, cells[#] == nil)`)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := new(Machine).Run(e, board{e, map[string]any{"cells": make([]any, maxSteps)}}); got != true {
		t.Errorf("reading 1,000 of %d cells gave %v, %v", maxSteps, got, err)
	}
}

func TestTrimTakesLinearTime(t *testing.T) {
	// In quadratic time this would take minutes.
	if got, err := run(t, `trim(repeat("é", 250000), repeat("ü", 250000) + "é")`); got != "" {
		t.Errorf("got %.20v, %v", got, err)
	}
}

func TestErrorDoesNotQuoteALongValueWhole(t *testing.T) {
	if _, err := run(t, `grid[repeat("k", 50000)]`); err == nil || len(err.Error()) > 2*maxErrorBytes {
		t.Errorf("the error is %.100v, in %d bytes", err, len(fmt.Sprint(err)))
	}
}

// FuzzRun holds expressions to what replay needs: the same result every time.
func FuzzRun(f *testing.F) {
	f.Add(`capture(type, "(?P<a>o)(r)")?.a ?? captureAll(quote(sin(count)), "\\d")`)
	for _, seed := range []string{`ball.x < count`, `map(keys(grid), grid[#])`, `absent?.x ?? [1, {a: none}]`, `let a = 1..3; a[1:]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		first, firstErr := run(t, source)
		second, secondErr := run(t, source)
		if a, b := fmt.Sprint(first, firstErr), fmt.Sprint(second, secondErr); a != b {
			t.Errorf("%s gave %s, then %s", source, a, b)
		}
	})
}
