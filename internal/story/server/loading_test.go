package server_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/ethogram/ethogram/internal/testkit"
)

func TestRealProjectsLoad(t *testing.T) {
	const pnpm = "node_modules/.pnpm/"
	var utf16Text strings.Builder
	for _, unit := range utf16.Encode([]rune("\uFEFFexport default 'é'\r\n")) {
		utf16Text.Write([]byte{byte(unit), byte(unit >> 8)})
	}
	tests := []struct {
		name, imports, expression, want string
		files, links                    files // from the folder above the root, which is app
	}{
		{name: "CommonJS package", imports: "import pkg, { computed } from 'cjs'; import deep from 'cjs/deep'", expression: "[pkg.here, computed, deep]", want: `["cjs","yes","deep"]`, files: files{
			"app/node_modules/cjs/package.json": `{"main":"main.js"}`,
			"app/node_modules/cjs/main.js":      "exports.here = require('path').basename(__dirname); exports['comp' + 'uted'] = 'yes'",
			"app/node_modules/cjs/deep.js":      "module.exports = 'deep'",
		}},
		{name: "ES module package", imports: "import file, { count, bump } from 'esm'", expression: "[file, bump(), count]", want: `["data",null,1]`, files: files{
			"app/node_modules/esm/package.json": `{"type":"module","exports":{"module":"./wrong.js","import":"./index.js"}}`,
			"app/node_modules/esm/data.txt":     "data",
			"app/node_modules/esm/index.js":     "import { readFile } from 'node:fs/promises'; export default await readFile(new URL('data.txt', import.meta.url), 'utf8'); export let count = 0; export function bump() { count++ }",
		}},
		{name: "pnpm", imports: "import a from 'a'", expression: "a", want: `"from b"`,
			files: files{"app/" + pnpm + "a@1/node_modules/a/index.js": "module.exports = require('b')", "app/" + pnpm + "b@1/node_modules/b/index.js": "module.exports = 'from b'"},
			links: files{"node_modules/a": ".pnpm/a@1/node_modules/a", pnpm + "a@1/node_modules/b": "../../b@1/node_modules/b"}},
		{name: "TypeScript workspace", imports: "import { Size } from '@acme/shared'", expression: "Size.Large", want: `7`,
			files: files{
				"shared/package.json": `{"exports":"./src/index.ts"}`, "shared/src/index.ts": "export { Size, Shape } from './size.js'",
				"shared/src/size.ts":                          "import seven from 'own-dependency'\nexport interface Shape {}\nexport enum Size { Large = seven }",
				"shared/node_modules/own-dependency/index.js": "module.exports = 7",
			},
			links: files{"node_modules/@acme/shared": "../../../shared"}},
		{name: "tsconfig paths and JSON", imports: "import { n } from '@/lib'; import data from '../data.json' with { type: 'json' }; import * as all from '@/lib'", expression: "[n, data.k, Object.keys(all)]", want: `[1,2,["n"]]`, files: files{
			"app/tsconfig.json":    "{ // comment\n\"compilerOptions\": {\"paths\": {\"@/*\": [\"./src/*\"]}}}",
			"app/src/lib/index.ts": "export * from './n'", "app/src/lib/n.tsx": "export const n: number = 1", "app/data.json": `{"k":2}`,
		}},
		{name: "top-level await", imports: "import late, { items, two } from '../late'", expression: "[late, items, two]", want: `["open",[1,2,"import x from \"y\";"],2]`, files: files{
			"app/package.json": `{"name":"g","type":"module"}`,
			"app/db.ts":        "export let db: string; export async function open() { await 0; db = 'open' }; export const two = 2",
			"app/late.ts": "#!/usr/bin/env node\nimport { db, open } from './db'\nexport * from './db'\nawait open()\nexport const items: unknown[] = []\n" +
				"for await (const n of [1, (await null) ?? 2]) items.push(n)\nitems.push(`\nimport x from \"y\";`.trim())\nrequire('./db')\nexport default db",
		}},
		{name: "top-level await beside export *", imports: "import * as late from '../late'", expression: "[late.a, late.b]", want: `["own","base"]`, files: files{
			"app/base.ts": "export const a = 'base', b = 'base'", "app/late.ts": "export * from './base'; export const a = await 'own'",
		}},
		{name: "an add-on is left to Node", imports: "import '../hook'; import addon from '../addon.node'", expression: "addon", want: `"addon.node"`, files: files{
			"app/addon.node": "\x7fELF", "app/hook.ts": "process.dlopen = (module, file) => { module.exports = require('path').basename(file) }",
		}},
		{name: "imports run in order, once", imports: "import '../env'; import seen from '../shared'; import pkg from 'reads-env'", expression: "[seen, pkg, globalThis.loads]", want: `["set","set",1]`, files: files{
			"app/env.ts":                           "process.env.LEVEL = 'set'",
			"app/shared.ts":                        "globalThis.loads = (globalThis.loads ?? 0) + 1; export default process.env.LEVEL",
			"app/node_modules/reads-env/index.mjs": "export default process.env.LEVEL", "app/node_modules/reads-env/package.json": `{"main":"index.mjs"}`,
			"app/execution/z.profile.ts": "import '../shared'; export { default } from './greenhouse.profile'",
		}},
		{name: "cycles", imports: "import { a } from '../a'", expression: "a()", want: `"hoisted"`, files: files{
			"app/a.ts": "import 'node:os'; import { b } from './b'; export function early() { return 'hoisted' }; export const a = () => b",
			"app/b.ts": "import * as a from './a'; export const b = a.early()",
		}},
		{name: "CommonJS in the project", imports: "import old from '../old.cjs'", expression: "old", want: `[1,"app",true]`, files: files{
			"app/old.cjs": "let optional = false; try { require('absent') } catch { optional = true }\nconst one = require('./one').default\nmodule.exports = [one, require('path').basename(__dirname), optional]",
			"app/one.ts":  "import os from 'node:os'; export default os.EOL ? 1 : 0",
		}},
		{name: "the file knows its place", imports: "import { fileURLToPath } from 'node:url'; import path from 'node:path'; const __dirname = path.dirname(fileURLToPath(import.meta.url))",
			expression: "[path.relative('.', __dirname), path.basename(__filename), import.meta.dirname === __dirname, typeof os, typeof process.argv[1]]", want: `["execution","greenhouse.profile.ts",true,"undefined","string"]`},
		{name: "dynamic imports", imports: "const name = ['node', 'os'].join(':'); const plugin = 'one'",
			expression: "[(await import(/* lazy */ '../lazy')).default, typeof (await import(name)).EOL, (await import(`../plugins/${plugin}.ts`)).n]", want: `["lazy","string",1]`, files: files{
				"app/lazy.ts": "export default await 'lazy'", "app/plugins/one.ts": "import os from 'node:os'; export const n = os.EOL ? 1 : 0",
			}},
		{name: "saved on Windows", imports: "import a from '../bom'; import b from '../wide'", expression: "[a, b]", want: `["x\ny","é"]`, files: files{
			"app/package.json": "\uFEFF{\"name\":\"g\"}\r\n", "app/" + configFile: "\uFEFFexport default {}\r\n",
			"app/bom.ts": "\uFEFF// c\r\nexport default `x\r\ny`\r\n", "app/wide.ts": utf16Text.String(),
		}},
		{name: "stack traces", imports: "import where from '../where'; import later from '../later'", expression: "[where(), later]", want: `["where.ts:4:22","later.ts:5:16"]`, files: files{
			"app/where.ts": "interface A {\n  a: 1\n}\nexport default () => new Error().stack!.match(/\\w+\\.ts:\\d+:\\d+/)![0]",
			"app/later.ts": "import 'node:os'\ntype B = 1\n\nawait 0\nexport default new Error().stack!.match(/\\w+\\.ts:\\d+:\\d+/)![0]",
		}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			above := filepath.Join(t.TempDir(), "Mé projets #1 (50%)")
			body := "return { decision: '', finalResponse: JSON.stringify(" + tt.expression + ") }"
			g := serve(t, writeGarden(t, filepath.Join(above, "app"), files{profileFile: profileWith(tt.imports, body)}))
			testkit.Write(t, above, tt.files)
			for name, target := range tt.links {
				g.link(target, name)
			}
			want(t, g.run(), observed+"finalResponse", tt.want)
		})
	}
}

func TestDiscovery(t *testing.T) {
	agent := func(id string) string { return "{ id: '" + id + "', name: 'N', description: '', icon: 'x' }" }
	g := newGarden(t, files{
		configFile:                         "export default { name: 'Garden', agentDirectories: ['.', 'agents'], other: () => 1 }",
		"agents/a.agent.cjs":               "module.exports = " + agent("cjs"),
		"agents/deep/b.agent.mts":          "export const z = " + agent("z") + "; export default " + agent("default") + "; export const B = " + agent("B") + "; export const options = { id: 1 }",
		"agents/agent.ts":                  "throw 1",
		"agents/x.agent.tsx":               "throw 1",
		"agents/node_modules/x.agent.ts":   "throw 1",
		"agents/again.agent.ts":            "export { gardener, gardener as twice } from './gardener.agent'",
		"stories/again.agent.stories.ts":   "export { wetBed as default } from './bed.agent.stories'",
		"stories/literal.agent.stories.js": "export const s = { __ethogramType: 'story', id: 'plain', name: '', description: '', agent: " + agent("z") + ", given: [], prompt: 'p', execution: { profile: 'greenhouse' }, expectations: [{ id: 'e', description: 'd', note: new Map(), matcher: { kind: 'tool-called', tool: 'probe' } }] }",
	})
	result := g.project()
	want(t, result, "data.name", "Garden", "data.storyCount", 2, "data.agentCount", 5, "data.agents.4.storyCount", 1)
	for i, id := range []string{"cjs", "gardener", "B", "default", "z"} {
		want(t, result, fmt.Sprintf("data.agents.%d.id", i), id)
	}
}

// The two profiles are the ones printed in the manual.
func TestAnAgentOnTheVercelAISDK(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```ts\n(.*?)```").FindAllStringSubmatch(testkit.Read(t, testkit.Path("docs", "story", "existing-agent.md")), -1)
	for i, source := range []string{"callTool", "external evidence"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			g := newGarden(t, files{
				profileFile:      blocks[i][1],
				"src/support.ts": testkit.Read(t, "testdata", "support.ts"),
				storyFile: storyWith(`execution: { profile: 'support' }, then: [
  { id: 'looks-first', description: 'd', matcher: { kind: 'tool-requires', tool: 'refund', after: 'lookup_order', same: { id: 'result.id' } } },
  { id: 'no-refund', description: 'd', matcher: { kind: 'tool-not-called', tool: 'refund', args: { id: 42 } } }]`),
			})
			g.link(testkit.Node(t), "node_modules")
			result := g.run()
			want(t, result, "data.execution.evaluationResult.expectations", files{"looks-first": "PASS", "no-refund": "FAIL"},
				observed+"finalResponse", "Refunded.", observed+"toolCalls.0.output", `{"id":42,"total":900}`)
			if source == "external evidence" {
				want(t, result, observed+"evidence.model", "mock-model-id", observed+"evidence.tokenUsage.inputTokens", 30, observed+"toolCalls.1.callId", "call-refund")
			}
		})
	}
}

func TestTenThousandStories(t *testing.T) {
	// Together they are well over the 4 MiB of one message.
	g := newGarden(t, files{storyFile: "", "stories/many.agent.stories.cjs": "const { defineStory } = require('@ethogram/core'), { gardener } = require('../agents/gardener.agent')\n" +
		"for (let i = 0; i < 10000; i++) exports[i] = " + storyCall("id: 's' + String(i).padStart(5, '0'), description: 'x'.repeat(100)")})
	first := g.ok("ethogram_list_stories", `{"limit":50}`)
	want(t, first, "data.total", 10_000, "data.items.#", 50, "data.items.49.id", "s00049")
	want(t, g.ok("ethogram_list_stories", map[string]any{"cursor": first.Get("data.nextCursor")}), "data.items.#", 20, "data.items.0.id", "s00050")
	want(t, g.Call("ethogram_run_story", g.ticket("s09999")), verdict, "PASS")
}
