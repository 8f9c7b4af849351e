package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/testkit"
)

// home makes a home folder that holds files, and returns it.
func home(t *testing.T, files map[string]string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for name, content := range files {
		files[name] = strings.ReplaceAll(content, "$HOME", filepath.ToSlash(dir))
	}
	return testkit.Write(t, dir, files)
}

func TestWhereTheDatabaseIs(t *testing.T) {
	const registry = ".behavior-mcp/projects.json"
	for name, c := range map[string]struct {
		files         map[string]string
		env           [2]string
		root, project string
		want          string
	}{
		"the working directory":      {want: "a/My Game/.behavior-mcp/my-game"},
		"a repository above":         {files: map[string]string{"a/.git/HEAD": ""}, want: "a/.behavior-mcp/a"},
		"never home":                 {files: map[string]string{"package.json": ""}, want: "a/My Game/.behavior-mcp/my-game"},
		"a registered ancestor":      {files: map[string]string{registry: `{"x":"$HOME/a"}`}, want: "a/.behavior-mcp/a"},
		"a registered project":       {files: map[string]string{registry: `{"x":"$HOME/b"}`, "b/" + FileName: `{"storagePath":"db"}`}, project: " X ", want: "b/db/x"},
		"the environment's project":  {files: map[string]string{registry: `{"x":"$HOME/b"}`, "b/f": ""}, env: [2]string{"PV_PROJECT", "x"}, want: "b/.behavior-mcp/x"},
		"--root, over the registry":  {files: map[string]string{registry: `{"x":"$HOME/b"}`, "b/f": ""}, root: "..", project: "x", want: "a/.behavior-mcp/x"},
		"the older names":            {files: map[string]string{"a/.behavior-runtime-mcp/f": "", "a/" + legacyFileName: `{"projectName":"Old"}`}, want: "a/.behavior-runtime-mcp/old"},
		"the environment's folder":   {env: [2]string{"BEHAVIOR_MCP_DIR", "data"}, want: "a/My Game/data/my-game"},
		"storagePath, over that":     {files: map[string]string{"a/" + FileName: `{"storagePath":"$HOME/db"}`}, env: [2]string{"BEHAVIOR_MCP_DIR", "data"}, want: "db/a"},
		"a name that would climb":    {project: "../../etc", want: "a/My Game/.behavior-mcp/etc"},
		"a folder with no slug":      {files: map[string]string{"游戏/f": ""}, root: "../../游戏", want: "游戏/.behavior-mcp/default"},
		"settings in another folder": {files: map[string]string{"b/" + FileName: `{"projectName":"there"}`}, env: [2]string{"PUTERVISION_PROJECT_DIR", "../../b"}, want: "a/My Game/.behavior-mcp/there"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testkit.Write(t, home(t, c.files), map[string]string{"a/My Game/f": ""})
			t.Chdir(filepath.Join(dir, "a", "My Game"))
			if c.env[0] != "" {
				t.Setenv(c.env[0], c.env[1])
			}
			root, err := Open(c.root, "")
			if err != nil {
				t.Fatal(err)
			}
			at, err := root.Locate(c.project)
			if want := filepath.Join(dir, c.want, "behavior.db"); err != nil || at.Database != want {
				t.Errorf("Locate() = %s, %v, want %s", at.Database, err, want)
			}
		})
	}
}

func settingsOf(t *testing.T, text string) (*Settings, error) {
	root, err := Open(home(t, map[string]string{FileName: text}), "")
	if err != nil {
		t.Fatal(err)
	}
	return root.Settings()
}

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	t.Setenv("PENTAD_HMAC_SECRET", " from env ")
	t.Setenv("BEHAVIOR_TICK_RATE_HZ", "30")
	t.Setenv("BEHAVIOR_ALLOWLIST_ORIGINS", "https://a.test, http://b.test:81")
	got, err := settingsOf(t, "\ufeff{\r\n\"hmacSecret\": \"file\", \"tickRateHz\": 5, \"stuckThreshold\": 2e1, \"storagePath\": null\r\n}")
	want := defaults()
	want.Secret, want.TickRate, want.StuckThreshold, want.Origins = " from env ", 30, 20, []string{"https://a.test", "http://b.test:81"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("Settings() = %+v, %v, want %+v", got, err, want)
	}

	t.Setenv("BEHAVIOR_TICK_RATE_HZ", "fast")
	if _, err := settingsOf(t, `{}`); err == nil || !strings.Contains(err.Error(), "BEHAVIOR_TICK_RATE_HZ: ") {
		t.Errorf("error = %v, want it to name the variable", err)
	}
}

func TestBadSettingsAreRefusedWithTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"tickRateHz\": 60,\n}":                    FileName + ":2:17",
		"{\n\"deniedActions\": \"heal\"}":              FileName + ":2:18: deniedActions",
		`{"accessMode": "readonly"}`:                   `did you mean "read_only"`,
		`{"allowlistOrigins": ["example.com"]}`:        "is not an origin",
		`{"allowlistOrigins": ["https://a.test/x"]}`:   "is not an origin",
		`{"deniedActions": ["a"], "deniedActions":[]}`: "deniedActions",
		`{"servers": {"shop": {}}}`:                    "command",
		`[]`:                                           "object",
	} {
		if _, err := settingsOf(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", text, err, want)
		}
	}
}

func TestKeysWithNoEffectAreWarnedOf(t *testing.T) {
	s, err := settingsOf(t, `{"AllowAttach": true, "maxActionsPerSec": 120, "defaultBranch": "main"}`)
	if warnings := fmt.Sprint(s.Warnings); err != nil || s.AllowAttach || s.MaxActionsPerSec != 60 || len(s.Warnings) != 2 || !strings.Contains(warnings, `did you mean "allowAttach"`) {
		t.Errorf("Settings() = %+v, %v", s, err)
	}
}

func TestAKeyThatWasOnceIgnoredMayHoldAnotherType(t *testing.T) {
	s, err := settingsOf(t, `{"redact": true, "secrets": ["hunter2"], "unthrottled": "yes", "tickRateHz": 30}`)
	if err != nil || s.Unthrottled || s.TickRate != 30 || len(s.Warnings) != 3 || strings.Contains(fmt.Sprint(s.Warnings), "hunter2") {
		t.Errorf("Settings() = %+v, %v", s, err)
	}
	for _, text := range []string{`{"redact": ["*.key"]}`, `{"secrets": {"api-key": "KEY"}}`} {
		if _, err := settingsOf(t, text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestDeniedNamesAsPeopleWriteThem(t *testing.T) {
	s, err := settingsOf(t, `{"deniedActions": ["keyPress", "Delete-User", "SpatialEntityNear", "refund_*", "heal,flee"]}`)
	if err != nil || len(s.Warnings) != 2 || !strings.Contains(s.Warnings[0].Cause, "not as a pattern") {
		t.Fatalf("Settings() = %+v, %v", s, err)
	}
	for name, denied := range map[string]bool{"key_press": true, "delete_user": true, "spatial_entity_near": true, "key_hold": false} {
		if err := s.Policy.Check("leaf", name); (err != nil) != denied {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestABrokenFileLeavesTheLastGoodSettings(t *testing.T) {
	dir := home(t, map[string]string{FileName: `{"deniedActions": ["heal"]}`})
	root, _ := Open(dir, "")
	good, _ := root.Settings()
	testkit.Write(t, dir, map[string]string{FileName: `{`})
	if got, err := root.Settings(); err == nil || got != good {
		t.Errorf("Settings() = %+v, %v, want the last good ones and an error", got, err)
	}
}

func FuzzAcceptedSettingsAreUsable(f *testing.F) {
	f.Add(`{"tickRateHz": 1.5, "maxActionsPerSec": 1e3, "allowlistOrigins": ["*"], "servers": {"a": {"url": "http://localhost"}}}`)
	f.Add(`{"TICKRATEHZ": 0, "busyTimeoutMs": null}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parse(FileName, text)
		if err == nil && (s.TickRate < 1 || s.TickRate > 240 || s.MaxActionsPerSec < 1 || s.MaxActionsPerSec > 60 || s.StuckThreshold < 1 || s.BusyTimeoutMs < 0) {
			t.Errorf("%s gives %+v", text, s)
		}
	})
}
