package compile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

// If a new esbuild fails this, mend the patterns in printed.go before the expectations here.
func TestEsbuildPrintsWhatThePatternsExpect(t *testing.T) {
	for _, c := range []struct{ file, source, want string }{
		{"main.ts", "import './lib'", `await __ethogram.ready(ID); var import_lib = require("@import:ID");`},
		{"main.ts", "import { b } from './lib'; b()", `await __ethogram.ready(ID); var import_lib = require("@import:ID");`},
		{"main.ts", "import a from './lib'; a()", `await __ethogram.ready(ID); var import_lib = require("@import:ID");`},
		{"main.mts", "import a from './lib'; a()", `await __ethogram.ready(ID); var import_lib = require("@import:ID");`},
		{"main.ts", "import * as all from './lib'; f(all)", `await __ethogram.ready(ID); var all = require("@import:ID");`},
		{"main.ts", "import a from './old.cjs'; a()", `await __ethogram.ready(ID); var import_old = __toESM(require("@import:ID"));`},
		{"main.ts", "export * from './lib'", `await __ethogram.ready(ID); __reExport(main_exports, require("@import:ID"), module.exports);`},
		{"main.ts", "f(require('./lib'))", `f(require("@call:ID"));`},
		{"main.ts", "await require('./lib')", `await __require("@call:ID");`},
		{"main.ts", "import('./lib')", `__ethogram.import(ID);`},
		{"main.ts", "import(/* why */ './lib')", "__ethogram.import(\n  /* why */\n  ID\n);"},
		{"main.ts", "#!/usr/bin/env node\nimport './lib'", "///usr/bin/env node\n"},
		{
			"main.ts", "import * as lib from './lib'\nconst c = await lib\nexport { c, c as d }",
			"await __ethogram.ready(ID); var lib = require(\"@import:ID\");\n" +
				"__ethogram.body = (async () => {\n  __ethogram.export({ c: () => c, d: () => c });\n  var c = await lib;\n})();",
		},
	} {
		files := map[string]string{c.file: c.source, "lib.ts": "export default 1; export const b = 2", "old.cjs": "module.exports = 1"}
		root, _ := filepath.EvalSymlinks(testkit.Write(t, t.TempDir(), files))
		entries, err := New(root).Add(t.Context(), filepath.Join(root, c.file))
		if err != nil {
			t.Fatalf("%s: %v", c.source, err)
		}
		reached := Reach(map[*Module]bool{}, entries...)
		if len(reached) != 2 {
			t.Fatalf("%s reaches %d modules, want itself and its import", c.source, len(reached))
		}
		want := strings.NewReplacer("ID", fmt.Sprint(reached[1].ID), "@", marker).Replace(c.want)
		if !strings.Contains(entries[0].Code, want) {
			t.Errorf("%s\nwant:\n%s\ngot:\n%s", c.source, want, entries[0].Code)
		}
	}
}
