package schema

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/schemas"
)

var files = fstest.MapFS{
	"a/defs.json": {Data: []byte(`{"$defs": {"step": {"type": "object", "description": "old", "additionalProperties": false,
		"properties": {"mode": {"enum": ["create", "update"]}, "$ref": {"type": "integer", "minimum": 1}}}}}`)},
	"a/tools/t.json": {Data: []byte(`{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["storyId"],
		"properties": {"storyId": {"type": "string", "minLength": 1},
			"steps": {"type": "array", "items": {"$ref": "../defs.json#/$defs/step", "description": "new"}},
			"after": {"anyOf": [{"type": "string"}, {"$ref": "../defs.json#/$defs/step"}]}}}`)},
}

func parse(t *testing.T, text string) any {
	t.Helper()
	v, err := jsjson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestMessagesNameFieldCauseAndNearestValue(t *testing.T) {
	s := LoadFS(files, "a/tools/t.json")
	for value, want := range map[string]string{
		`{"storyId": "a"}`:  `[]`,
		`{"story_id": "a"}`: `[storyId: is required (found "story_id" instead)]`,
		`{"storyId": 7}`:    `[storyId: must be a string, not 7]`,
		`{"storyId": ""}`:   `[storyId: must not be empty]`,
		`{"storyId": "a", "steps": [{}, {"mode": "crate"}]}`:  `[steps[1].mode: must be one of "create", "update", not "crate"; did you mean "create"?]`,
		`{"storyId": "a", "after": {"mdoe": 1}}`:              `[after.mdoe: unknown key; did you mean "mode"?]`,
		`{"storyId": "a", "after": 1}`:                        `[after: must be an object or a string, not 1]`,
		`{"storyId": "a", "after": {"$ref": 1e999999999999}}`: `[after.$ref: the number is too large or too long]`,
	} {
		if got := fmt.Sprint(s.Validate(parse(t, value))); got != want {
			t.Errorf("Validate(%s)\n got %s\nwant %s", value, got, want)
		}
	}
	many := parse(t, `{"storyId": "a", "steps": [`+strings.Repeat("1,", 99)+`1]}`)
	if got := s.Validate(many); len(got) != maxProblems+1 || got[maxProblems].Cause != "and 80 more problems" {
		t.Errorf("100 problems gave %v", got)
	}
}

func TestFilesGetLineAndColumn(t *testing.T) {
	docs, err := document.YAML("s.yaml", "storyId: a\nsteps:\n  - mdoe: create\n", document.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(LoadFS(files, "a/tools/t.json").ValidateDocument(docs[0]))
	if want := `[s.yaml:3:5: steps[0].mdoe: unknown key; did you mean "mode"?]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInlinedHasNoReferences(t *testing.T) {
	inlined := LoadFS(files, "a/tools/t.json").Inlined()
	got, _ := jsjson.Marshal(at(inlined, []string{"properties", "steps", "items"}))
	want := `{"type":"object","description":"new","additionalProperties":false,"properties":{"mode":{"enum":["create","update"]},"$ref":{"type":"integer","minimum":1}}}`
	if _, kept := inlined.Get("$schema"); kept || string(got) != want {
		t.Errorf("got %s; $schema kept: %v", got, kept)
	}
}

func TestUsersSchemas(t *testing.T) {
	for text, want := range map[string]string{
		`{"type": "strng"}`:             `not a valid JSON Schema: type: must be one of`,
		`{"$ref": "other-schema.json"}`: "may refer only to itself",
	} {
		if _, err := Compile(parse(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%s) = %v, want %q", text, err, want)
		}
	}
	s, err := Compile(map[string]any{"format": "email"})
	if err != nil || s.Validate("nobody") == nil {
		t.Errorf("format is not asserted (%v)", err)
	}
}

func TestEveryEmbeddedSchemaCompiles(t *testing.T) {
	err := fs.WalkDir(schemas.FS, ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".json") {
			if err := Load(name).Check(); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestASchemaThatDoublesItsWorkIsStopped(t *testing.T) {
	for _, form := range []string{`{"allOf": [REF, REF]}`, `{"anyOf": [REF, REF]}`, `{"not": {"oneOf": [REF, REF]}}`, `{"if": REF, "else": REF}`} {
		for _, draft := range []string{"https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#"} {
			defs := []byte(`"d40": false`)
			for i := range 40 {
				defs = fmt.Appendf(defs, `, "d%d": %s`, i, strings.ReplaceAll(form, "REF", fmt.Sprintf(`{"$ref": "#/definitions/d%d"}`, i+1)))
			}
			source, _ := jsjson.Parse(fmt.Appendf(nil, `{"$schema": %q, "$ref": "#/definitions/d0", "definitions": {%s}}`, draft, defs))
			s, err := Compile(source)
			if err != nil {
				t.Fatal(err)
			}
			if got := s.Validate("x"); len(got) != 1 || got[0].Kind != fault.Unchecked {
				t.Errorf("%s, %s: %v", form, draft, got)
			}
		}
	}
}

func TestAProblemWithoutItsInputQuotesNothing(t *testing.T) {
	source, _ := jsjson.Parse([]byte(`{"additionalProperties": false, "required": ["secrets"], "properties": {"secrets": true,
		"a": {"type": "number"}, "b": {"enum": ["x"]}, "c": {"pattern": "^x"}, "d": {"format": "date"}, "e": {"const": 1}}}`))
	s, _ := Compile(source)
	problems := s.Validate(jsjson.NewObject("a", "SECRET", "b", "SECRET", "c", "SECRET", "d", "SECRET", "e", "SECRET", "SECRET", true))
	if len(problems) != 7 || problems[1].Found != "SECRET" || problems[1].Key() != "a" {
		t.Fatalf("problems = %#v", problems)
	}
	for _, p := range problems {
		if safe := fmt.Sprintf("%#v", p.WithoutInput()); strings.Contains(safe, "SECRET") || !strings.Contains(p.String(), "SECRET") {
			t.Errorf("%s became %s", p, safe)
		}
	}
}
