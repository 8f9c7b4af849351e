package locator

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	css := func(value string) Step { return Step{Kind: "css", Value: value} }
	text := func(kind, op, value, flags string) Step { return Step{Kind: kind, Text: &Text{op, value, flags}} }
	for source, want := range map[string]Locator{
		`a[title=">>"] > b, #c`:   {Parts: [][]Step{{css(`a[title=">>"] > b, #c`)}}},
		`#host >>> button`:        {Parts: [][]Step{{css("#host")}, {css("button")}}},
		`li>>nth=-1 >> ..`:        {[][]Step{{css("li"), {Kind: "nth", Index: -1}, {Kind: "parent"}}}, true},
		`text=Don't go >> a`:      {[][]Step{{text("text", "*=", "Don't go", "i"), css("a")}}, true},
		`text=Hi "a >> b"`:        {[][]Step{{text("text", "*=", `Hi "a >> b"`, "i")}}, true},
		`'It\'s'`:                 {[][]Step{{text("text", "=", "It's", "")}}, true},
		`label="\u00e9"i`:         {[][]Step{{text("label", "*=", "é", "i")}}, true},
		`text=/a[/]>>b/i >> a`:    {[][]Step{{text("text", "~", "a[/]>>b", "i"), css("a")}}, true},
		`text=/usr/bin`:           {[][]Step{{text("text", "*=", "/usr/bin", "i")}}, true},
		`data-testid=cart`:        {[][]Step{{text("testid", "=", "cart", "")}}, true},
		`tr > :has-text('a, b')`:  {[][]Step{{css("tr > *"), text("has-text", "*=", "a, b", "i")}}, true},
		`role=heading[ level=2 ]`: {[][]Step{{{Kind: "role", Value: "heading", States: map[string]string{"level": "2"}}}}, true},
		`role=tab[name^="a]" i][selected]`: {[][]Step{{
			{Kind: "role", Value: "tab", Text: &Text{"^=", "a]", "i"}, States: map[string]string{"selected": "true"}},
		}}, true},
	} {
		got, err := Parse(source)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("Parse(%s): %v\n%s", source, err, diff)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for source, want := range map[string]string{
		`txet=Save`:                      `there is no txet=; did you mean "text"?`,
		`xpath=//a`:                      "there are role, text, label",
		`text=`:                          "text= needs a text",
		`text="Save`:                     "is not closed",
		`text="a" b`:                     `"b" follows a step`,
		`a >> `:                          "a step is empty",
		`nth=0`:                          "a step before them",
		`li >> nth=first`:                "a whole number",
		`li >> visible=yes`:              "true or false",
		`role=[name=a]`:                  "needs a role",
		`role=button[name=Save all]`:     "put a name in quotes",
		`role=button[name]`:              "needs a value",
		`role=button[names="a"]`:         `did you mean "name"?`,
		`role=checkbox[checked=perhaps]`: `cannot be "perhaps"`,
		strings.Repeat("a >> ", 40):      "more than 32 steps",
		strings.Repeat("a", 20000):       "the limit is 16384",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40s) = %v, want %q", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`role=button[name="a"i][checked] >> nth=1 >>> text=/b/`, `a" >> b`, `"] >> ..`, `\`, "\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if l, err := Parse(source); err == nil && len(l.Parts[len(l.Parts)-1]) == 0 {
			t.Errorf("Parse(%q) ends in a part with no step", source)
		}
		// Whatever a text holds, in quotes it is data.
		quoted, _ := json.Marshal(source)
		var want string
		if json.Unmarshal(quoted, &want) != nil || len(quoted) > MaxBytes/2 {
			return
		}
		for _, form := range []string{"text=@", "role=a[name=@]", "a:has-text(@)", "[id=@] >> label=@"} {
			l, err := Parse(strings.ReplaceAll(form, "@", string(quoted)))
			if err != nil && len(quoted) < MaxBytes/4 {
				t.Fatalf("%s with %s: %v", form, quoted, err)
			}
			if err != nil {
				continue
			}
			steps := l.Parts[0]
			if text := steps[len(steps)-1].Text; len(l.Parts) != 1 || len(steps) > 2 || text == nil || text.Value != want {
				t.Errorf("%s with %s is %+v", form, quoted, l)
			}
		}
	})
}
