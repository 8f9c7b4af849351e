package compile

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/ethogram/ethogram/internal/testkit"
)

// Any source is either refused with a reason, or becomes valid JavaScript with every import linked.
func FuzzAdd(f *testing.F) {
	f.Add("import a, { b } from './lib'; import * as c from 'node:fs'; export * from './lib'; export * as d from './lib'; export default [a, b, c]")
	f.Add("#!/bin/x\nimport {\n b,\n b as c } from './lib'\nconst d = await import('./lib'); export { d as 'a, b as c', b, c }")
	f.Add("import './lib'; await using x = require('./lib'); export default class { static m = import.meta.url }")
	f.Add("const é = await 1; export { é }; import \"./lib\" // `")
	f.Add("module.exports = require('./lib'); return")
	f.Add("let = = ")
	f.Fuzz(func(t *testing.T, source string) {
		root, _ := filepath.EvalSymlinks(testkit.Write(t, t.TempDir(), map[string]string{"main.ts": source, "lib.ts": "export default 1; export const b = 2"}))
		entries, err := New(root).Add(t.Context(), filepath.Join(root, "main.ts"))
		if refused, ok := errors.AsType[*Error](err); ok && refused.Error() != "" {
			if api.Transform(source, api.TransformOptions{Loader: api.LoaderTS}).Errors == nil && strings.Contains(refused.Error(), "Expected") {
				t.Fatalf("valid source was broken on the way: %v", err)
			}
			return
		} else if err != nil {
			t.Fatal(err)
		}
		for _, m := range Reach(map[*Module]bool{}, entries...) {
			parsed := api.Transform("(async function () {"+m.Code+"})", api.TransformOptions{})
			unlinked := strings.Count(m.Code, marker) - strings.Count(m.Code, `require("`+marker)
			if len(parsed.Errors) > 0 || (unlinked > 0 && !strings.Contains(source, marker)) {
				t.Errorf("%v in:\n%s", parsed.Errors, m.Code)
			}
		}
	})
}

func TestAnEntryThatCannotBeReadIsNotBlamedOnTheHub(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	_, err := New(root).Add(t.Context(), filepath.Join(root, "gone.ts"))
	if err == nil || strings.Contains(err.Error(), hub) || !strings.Contains(err.Error(), "gone.ts") {
		t.Errorf("got %v", err)
	}
}

func TestAComputedNameThatMatchesTooMuchIsExplained(t *testing.T) {
	for source, explained := range map[string]bool{
		"require(`./data/${process.title}`)":  true,
		"import('./absent/' + process.title)": true,
		"import './data/notes.md'":            false,
	} {
		root, _ := filepath.EvalSymlinks(testkit.Write(t, t.TempDir(), map[string]string{"main.ts": source, "data/notes.md": "# Notes"}))
		_, err := New(root).Add(t.Context(), filepath.Join(root, "main.ts"))
		if err == nil || strings.Contains(err.Error(), "put it in a variable") != explained {
			t.Errorf("%s: %v", source, err)
		}
	}
}
