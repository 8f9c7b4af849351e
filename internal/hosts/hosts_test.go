package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

var entry = Entry{Name: "ethogram-story", Command: `C:\a "b"\ethogram`, Args: []string{"story"}}

func host(t testing.TB, name string) Host {
	t.Helper()
	h, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestWriteKeepsWhatIsThereAndSettles(t *testing.T) {
	const command = `"C:\\a \"b\"\\ethogram"`
	for _, c := range []struct{ name, host, before, after string }{
		{"comments, tabs, CRLF and a BOM", "vscode",
			"\uFEFF{\r\n\t// mine\r\n\t\"servers\": {\r\n\t\t\"other\": {\"url\": 1} // keep\r\n\t}\r\n}// end",
			"\uFEFF{\r\n\t// mine\r\n\t\"servers\": {\r\n\t\t\"other\": {\"url\": 1}, // keep\r\n\t\t\"ethogram-story\": {\r\n\t\t\t\"type\": \"stdio\",\r\n\t\t\t\"command\": " + command +
				",\r\n\t\t\t\"args\": [\r\n\t\t\t\t\"story\"\r\n\t\t\t]\r\n\t\t}\r\n\t}\r\n}// end"},
		{"a trailing comma and no list yet", "gemini", `{"theme": "dark",}`,
			"{\"theme\": \"dark\",\n  \"mcpServers\": {\n    \"ethogram-story\": {\n      \"command\": " + command + ",\n      \"args\": [\n        \"story\"\n      ]\n    }\n  }\n}"},
		{"a moved binary keeps the user's settings", "cursor",
			`{"mcpServers": {"ethogram-story": {"command": "/old", /* why */ "args": ["story"], "env": {"KEY": "k"}}}}`,
			`{"mcpServers": {"ethogram-story": {"command": ` + command + `, /* why */ "args": ["story"], "env": {"KEY": "k"}}}}`},
		{"a new table", "codex", "# mine\nmodel = 'x'", "# mine\nmodel = 'x'\n\n[mcp_servers.ethogram-story]\ncommand = " + command + "\nargs = [\"story\"]\n"},
		{"comments on what is replaced", "codex",
			"[mcp_servers.ethogram-story]\ncommand = 'a#b' # pinned\nargs = [ # first\n  \"#\", # second\n]\n",
			"[mcp_servers.ethogram-story]\ncommand = " + command + " # pinned\n# first\n# second\nargs = [\"story\"]\n"},
		{"an old table", "codex",
			"[mcp_servers.\"ethogram-story\"] # ours\nargs = [\n  'old',\n]\n# slow\ntimeout = 9\n[mcp_servers.other]\ncommand = 'x'\n",
			"[mcp_servers.\"ethogram-story\"] # ours\ncommand = " + command + "\nargs = [\"story\"]\n# slow\ntimeout = 9\n[mcp_servers.other]\ncommand = 'x'\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := testkit.Write(t, t.TempDir(), map[string]string{"config": c.before, "config.bak": "earlier"})
			path := filepath.Join(dir, "config")
			change, err := host(t, c.host).Write(path, []Entry{entry})
			if got := testkit.Read(t, path); err != nil || got != c.after {
				t.Fatalf("got %q, %v\nwant %q", got, err, c.after)
			}
			if testkit.Read(t, change.Backup) != c.before || testkit.Read(t, dir, "config.bak") != "earlier" {
				t.Error("a backup is wrong")
			}
			if again, err := host(t, c.host).Write(path, []Entry{entry}); again != (Change{}) || err != nil {
				t.Errorf("the second time: %+v, %v", again, err)
			}
		})
	}
}

func TestVariablesArePassedByReference(t *testing.T) {
	passing := Entry{Name: "ethogram-story", Command: "e", Args: []string{"story"}, Passed: []string{"KEY", "SET"}}
	for _, c := range []struct{ host, before, after string }{
		{"claude-code", "", `{"mcpServers":{"ethogram-story":{"command":"e","args":["story"],"env":{"KEY":"${KEY:-}","SET":"${SET:-}"}}}}`},
		{"cursor", `{"mcpServers":{"ethogram-story":{"command":"e","args":["story"],"env":{"SET":"1"}}}}`,
			`{"mcpServers":{"ethogram-story":{"command":"e","args":["story"],"env":{"SET":"1","KEY":"${env:KEY}"}}}}`},
		{"opencode", "", `{"mcp":{"ethogram-story":{"type":"local","command":["e","story"],"environment":{"KEY":"{env:KEY}","SET":"{env:SET}"}}}}`},
		{"opencode", `{"mcp":{"ethogram-story":{"command":["old"],"timeout":9,"environment":{"SET":"1"}}}}`,
			`{"mcp":{"ethogram-story":{"command":["e","story"],"timeout":9,"environment":{"SET":"1","KEY":"{env:KEY}"}}}}`},
		{"codex", "", `[mcp_servers.ethogram-story]env_vars=["KEY","SET"]command="e"args=["story"]`},
		{"codex", "[mcp_servers.ethogram-story]\ncommand='e'\nargs=['story']\nenv.SET='1'\nenv_vars=['OLD'] #mine",
			`[mcp_servers.ethogram-story]command='e'args=['story']env.SET='1'env_vars=["OLD","KEY"]#mine`},
	} {
		after, err := host(t, c.host).merged(c.before, []Entry{passing})
		if got := strings.Join(strings.Fields(after), ""); err != nil || got != c.after {
			t.Errorf("%s: got %s, %v\nwant %s", c.host, got, err, c.after)
		}
		for _, again := range []Entry{passing, {Name: passing.Name, Command: passing.Command, Args: passing.Args}} {
			if got, err := host(t, c.host).merged(after, []Entry{again}); got != after {
				t.Errorf("%s: connecting again gave %s, %v", c.host, got, err)
			}
		}
	}
	const tables = "[mcp_servers.ethogram-story]\nenv_vars = [{name = 'A', source = 'remote'}]\n"
	if got, err := host(t, "codex").merged(tables, []Entry{passing}); err == nil {
		t.Errorf("a table in env_vars was lost: %s", got)
	}
}

func TestHealthLooksWhereHostsKeepTheirOwnEntries(t *testing.T) {
	const servers = `{"mcpServers": {"mine": {"command": "/gone/ethogram"}}}`
	home, repository := t.TempDir(), testkit.Write(t, t.TempDir(), map[string]string{".git/HEAD": "", "shop/opencode.jsonc": `
		{"mcp": {"mine": {"type": "local", "command": ["/gone/ethogram"]}, "unknown": {"command": ["{env:BIN}/ethogram"]}}} // mine`})
	testkit.Write(t, home, map[string]string{
		"codex/config.toml":   "[mcp_servers.mine]\ncommand = '/gone/ethogram'",
		"claude/.claude.json": fmt.Sprintf(`{"projects": {%q: %s, "/other": %s}}`, filepath.ToSlash(repository), servers, servers),
	})
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(name, home)
	}
	t.Setenv("CODEX_HOME", filepath.Join(home, "codex"))
	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(home, "claude"))
	var got []string
	for _, check := range Health(filepath.Join(repository, "shop"), []string{"ethogram"}).Checks {
		got = append(got, check.ID+" "+string(check.Status))
	}
	if want := []string{"claude-code fail", "codex fail", "opencode fail"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnEntryKeepsItsFlags(t *testing.T) {
	const story, behavior, notebook = "story serve --project /new", "behavior run --root /new", "notebook serve --dir /new"
	for _, c := range []struct{ fresh, old, want string }{
		{story, "", story},
		{story, "-y some-package", story},
		{story, "story serve -v --project=/new", "story serve -v --project=/new"},
		{story, "story serve --project /a --b 1 --project /old -c", story + " --b 1 -c"},
		{behavior, "behavior run --project game --root /old", behavior + " --project game"},
		{notebook, "notebook serve --dir ./notes", "notebook serve --dir ./notes"},
		{notebook, "A=1 ethogram notebook serve --scope read_only", "notebook serve --scope read_only"},
	} {
		over := Entry{Args: strings.Fields(c.fresh)}.Over(Entry{Args: strings.Fields(c.old)}, c.fresh == notebook)
		if got := strings.Join(over.Args, " "); got != c.want {
			t.Errorf("over %q: got %q, want %q", c.old, got, c.want)
		}
	}
}

func TestAFileThatCannotBeMergedIsLeftAlone(t *testing.T) {
	for _, c := range [][3]string{
		{"cursor", "\n{\n\"a\": }", "line 3"},
		{"cursor", `[]`, "expected an object"},
		{"cursor", `{"mcpServers": []}`, "not an object"},
		{"cursor", "[" + strings.Repeat("1,", maxMarks), "over the limit"},
		{"codex", "a = " + strings.Repeat(`["\"]",`, maxDepth+1), "over the limit"},
		{"codex", "a = 1\nb = ", "line 2"},
		{"codex", `mcp_servers = { ethogram-story = { command = "old" } }`, "a form other than"},
	} {
		dir := testkit.Write(t, t.TempDir(), map[string]string{"config": c[1]})
		_, err := host(t, c[0]).Write(filepath.Join(dir, "config"), []Entry{entry})
		files, _ := os.ReadDir(dir)
		if err == nil || !strings.Contains(err.Error(), c[2]) || len(files) != 1 || testkit.Read(t, dir, "config") != c[1] {
			t.Errorf("%.80q gave %v and %d files, want %q", c[1], err, len(files), c[2])
		}
	}
}

func FuzzMerge(f *testing.F) {
	for _, seed := range []string{"", `{"mcpServers":{"a":{},}}//`, "[mcp_servers.ethogram-story]\nargs=[\n]", `{"mcpServers":null}`,
		`{"mcp":{"ethogram-story":{"command":[],"environment":{}}}}`} {
		f.Add(seed)
	}
	entry := entry
	entry.Passed = []string{"KEY"}
	f.Fuzz(func(t *testing.T, text string) {
		for _, h := range []Host{host(t, "cursor"), host(t, "codex"), host(t, "opencode")} {
			merged, err := h.merged(text, []Entry{entry})
			if err != nil {
				continue
			}
			entries, err := h.format.entries(merged)
			if got := entries[entry.Name]; err != nil || got.Command != entry.Command || !slices.Equal(got.Args, entry.Args) {
				t.Fatalf("%q does not hold the entry: %v", merged, err)
			}
			if again, _ := h.merged(merged, []Entry{entry}); again != merged {
				t.Errorf("%q became %q", merged, again)
			}
		}
	})
}
