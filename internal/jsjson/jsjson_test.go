package jsjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ethogram/ethogram/internal/testkit/seeded"
)

func TestStringifyMatchesJavaScript(t *testing.T) {
	for in, want := range map[string]string{
		`{"b":1,"10":2,"a":3,"2":4,"02":5,"4294967295":6}`: `{"2":4,"10":2,"b":1,"a":3,"02":5,"4294967295":6}`,
		`{"a":1,"b":2,"a":3}`:                              `{"a":3,"b":2}`,
		`[1.0,1e2,-0,1e21,1e-7,0.000001,1e999,1e-10]`:      `[1,100,0,1e+21,1e-7,0.000001,null,1e-10]`,
		`"<&>\u2028\u00e9\u0001\b\/\u007f"`:                "\"<&>\u2028é\\u0001\\b/\x7f\"",
	} {
		v, err := Parse([]byte(in))
		if err != nil {
			t.Fatalf("Parse(%s): %v", in, err)
		}
		if got, _ := Stringify(v); string(got) != want {
			t.Errorf("Stringify(%s) = %s, want %s", in, got, want)
		}
	}
}

func TestMarshalKeepsOrderAndNumberText(t *testing.T) {
	const text = `{"z":1.0,"1":[9007199254740993,{}],"a":"<"}`
	var holder struct{ O *Object }
	if err := json.Unmarshal([]byte(`{"O":`+text+`}`), &holder); err != nil {
		t.Fatal(err)
	}
	if got, _ := Marshal(holder); string(got) != `{"O":`+text+`}` {
		t.Errorf("Marshal = %s", got)
	}
}

func TestParseSaysWhereTextGoesWrong(t *testing.T) {
	for in, want := range map[string]string{
		``:                              "byte 0: the text ends too early",
		`{"a":[1,`:                      "byte 8: the text ends too early",
		`{} x`:                          "byte 3: more text follows",
		`{"a":nope}`:                    "byte 6: invalid character",
		strings.Repeat("[", MaxDepth+1): "more than 512 levels",
	} {
		if _, err := Parse([]byte(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.20q) = %v, want %q", in, err, want)
		}
	}
}

func TestDeleteWhileRanging(t *testing.T) {
	o := NewObject("a", nil, "b", nil, "c", true)
	for k, v := range o.All() {
		if v == nil {
			o.Delete(k)
		}
	}
	if got, _ := Marshal(o); string(got) != `{"c":true}` {
		t.Errorf("got %s", got)
	}
}

// The sizes pass the one at which an object gains or loses its index.
func TestAnObjectAgreesWithAMap(t *testing.T) {
	seeded.Check(t, 200, func(t *rapid.T) {
		object, values, order := &Object{}, map[string]int{}, []string{}
		for step := range 200 {
			key := strconv.Itoa(rapid.IntRange(0, 2*maxScanned).Draw(t, "key"))
			_, had := values[key]
			if got, ok := object.Get(key); ok != had || ok && got != values[key] {
				t.Fatalf("Get(%s) = %v, %v; want %v, %v", key, got, ok, values[key], had)
			}
			if rapid.IntRange(0, 200).Draw(t, "chance") < step {
				object.Delete(key)
				delete(values, key)
				order = slices.DeleteFunc(order, func(k string) bool { return k == key })
				continue
			}
			object.Set(key, step)
			if values[key] = step; !had {
				order = append(order, key)
			}
		}
		if !slices.Equal(object.Keys(), order) {
			t.Errorf("keys %v, want %v", object.Keys(), order)
		}
	})
}

func count(v any) int {
	total := 1
	items, _ := v.([]any)
	for _, item := range items {
		total += count(item)
	}
	object, _ := v.(*Object)
	for _, item := range object.All() {
		total += count(item)
	}
	return total
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.50,"\ud800"],"1":null}`, `[`, `"\xff"`, `1e400`, `{"a":[1,"\\",",[{\",,"],"b":[ ],"c":[{},""]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if valid := json.Valid(data); valid != (err == nil) && len(data) <= MaxDepth {
			t.Fatalf("Parse error %v, but json.Valid = %v", err, valid)
		}
		if err != nil {
			return
		}
		once, _ := Stringify(v)
		if got := Count([]byte(Indent(once))); got != count(v) {
			t.Errorf("Count(%s) = %d, want %d", once, got, count(v))
		}
		again, err := Parse(once)
		if err != nil {
			t.Fatalf("own output %q does not parse: %v", once, err)
		}
		if twice, _ := Stringify(again); !bytes.Equal(once, twice) {
			t.Errorf("not a fixed point: %s, then %s", once, twice)
		}
	})
}
