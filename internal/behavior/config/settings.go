package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/document"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/mcpclient"
	"github.com/ethogram/ethogram/internal/redact"
	"github.com/ethogram/ethogram/internal/schema"
	"github.com/ethogram/ethogram/internal/suggest"
	"github.com/ethogram/ethogram/internal/textfile"
)

const (
	// FileName is the settings file in a root.
	FileName       = ".behavior-mcp.json"
	legacyFileName = ".behavior-runtime-mcp.json"
	maxFileBytes   = 1 << 20
)

var fileSchema = schema.Load("behavior/config.json")

// Settings are the file's values, overridden by the environment. They are never changed once read.
type Settings struct {
	ProjectName      string                      `json:"projectName"`
	StoragePath      string                      `json:"storagePath"`
	BusyTimeoutMs    int                         `json:"busyTimeoutMs"`
	MmapSizeBytes    int64                       `json:"mmapSizeBytes"`
	Secret           string                      `json:"pentadHmacSecret"`
	RequireToken     bool                        `json:"requireDispatchToken"`
	TickRate         float64                     `json:"tickRateHz"`
	MaxActionsPerSec int                         `json:"maxActionsPerSec"`
	Unthrottled      bool                        `json:"unthrottled"`
	StuckThreshold   int                         `json:"stuckThreshold"`
	AccessMode       string                      `json:"accessMode"`
	Origins          []string                    `json:"allowlistOrigins"` // nil: only the origin that was opened
	AllowAttach      bool                        `json:"allowAttach"`
	AllowSensors     bool                        `json:"allowSensors"`
	Policy           safety.Policy               `json:"deniedActions"`
	DeniedSelectors  []string                    `json:"deniedSelectors"`
	Secrets          map[string]string           `json:"secrets"` // each blackboard key's environment variable
	Servers          map[string]mcpclient.Server `json:"servers"`
	Redact           []string                    `json:"redact"`

	// Warnings are about keys that have no effect.
	Warnings []fault.Problem `json:"-"`

	patterns []*regexp.Regexp // of Redact
}

func defaults() *Settings {
	return &Settings{
		BusyTimeoutMs: 5000, RequireToken: true, TickRate: behavior.DefaultTickRate,
		MaxActionsPerSec: safety.MaxActionsPerSecond, StuckThreshold: behavior.DefaultStuckThreshold, AllowSensors: true,
		StoragePath: env("BEHAVIOR_MCP_DIR", "BEHAVIOR_RUNTIME_MCP_DIR"), ProjectName: env("PUTERVISION_PROJECT_SLUG"),
	}
}

// ReadOnly reports whether changes are forbidden.
func (s *Settings) ReadOnly() bool { return s.AccessMode == "read_only" }

// Gate returns the root's intention gate under these settings.
func (r *Root) Gate(s *Settings) safety.Gate {
	return safety.Gate{Secret: s.Secret, Always: s.RequireToken, StateDir: r.StateDir()}
}

// File returns the path of the settings file, which need not exist.
func (r *Root) File() string { return preferred(r.file, FileName, legacyFileName) }

// Settings reads the settings. It returns the same pointer until the file's text changes. With an error it also
// returns the last valid settings, or else the defaults.
func (r *Root) Settings() (*Settings, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	path := r.File()
	text, err := textfile.Read(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = "{}", nil
	}
	if err == nil && (r.settings == nil || text != r.source) {
		var settings *Settings
		if settings, err = parse(filepath.Base(path), text); err == nil {
			r.settings, r.source = settings, text
		}
	}
	if err == nil {
		return r.settings, nil
	}
	problems := fault.From(err).Problems
	if len(problems) == 0 {
		problems = []fault.Problem{{Cause: fault.From(err).Message}}
	}
	for i := range problems {
		problems[i].Cause = redact.Message(problems[i].Cause)
	}
	return cmp.Or(r.settings, defaults()), fault.New(behavior.CodeValidation, "the settings for %s cannot be used", r.Dir).
		WithProblems(problems...).WithRemedy("Correct them. Until then nothing is loaded or changed, since the safety rules are unknown.")
}

func parse(source, text string) (*Settings, error) {
	doc, err := document.JSON(source, text, document.Options{})
	if err != nil {
		return nil, err
	}
	values, _ := doc.Value.(*jsjson.Object)
	for key, value := range values.All() {
		if value == nil || value == "" {
			values.Delete(key)
		}
	}
	warnings := dropOtherUses(doc, values)
	var problems []fault.Problem
	if values == nil || values.Len() > 0 { // most projects have no file, and skip compiling the schema
		problems = fileSchema.ValidateDocument(doc)
	}
	if len(problems) == 0 {
		problems = append(checkOrigins(doc), override(values)...)
	}
	if len(problems) > 0 {
		return nil, fault.New(fault.InvalidFile, "invalid settings").WithProblems(problems...)
	}
	s := defaults()
	s.Secret = jsjson.Field[string](values, "hmacSecret")
	s.Warnings = slices.Concat(warnings, dropUnknownKeys(doc, values))
	// Plain turns numbers into float64, so that 60.0 and 6e1 can be decoded as integers.
	if err := jsjson.Into(jsjson.Plain(values), s); err != nil {
		return nil, err
	}
	if problems = s.compileRedact(doc); len(problems) > 0 {
		return nil, fault.New(fault.InvalidFile, "invalid settings").WithProblems(problems...)
	}
	for i, name := range s.Policy {
		if strings.ContainsAny(name, "*?,|") {
			s.Warnings = append(s.Warnings, doc.Problem([]string{"deniedActions", strconv.Itoa(i)},
				"is read as one name, not as a pattern or a list; give each name as an item of its own"))
		}
	}
	if s.MaxActionsPerSec > safety.MaxActionsPerSecond {
		s.MaxActionsPerSec = safety.MaxActionsPerSecond
		s.Warnings = append(s.Warnings,
			doc.Problem([]string{"maxActionsPerSec"}, fmt.Sprintf("counts as %d, the most allowed", s.MaxActionsPerSec)))
	}
	return s, nil
}

// addedKeys are the settings that version 0.1.0 ignored, with their JSON types.
var addedKeys = map[string]string{"redact": "array", "secrets": "object", "unthrottled": "boolean"}

// dropOtherUses ignores an added key whose value has another type, because an older file may use the name for
// something else. A value of the right type must be valid: ignoring it would show what it was meant to hide.
func dropOtherUses(doc *document.Document, values *jsjson.Object) (warnings []fault.Problem) {
	for key, value := range values.All() {
		if want, added := addedKeys[key]; added && jsjson.TypeName(value) != want {
			warnings = append(warnings, doc.KeyProblem([]string{key}, "has no effect, since it is not a JSON "+want))
			values.Delete(key)
		}
	}
	return warnings
}

func dropUnknownKeys(doc *document.Document, values *jsjson.Object) (warnings []fault.Problem) {
	for key := range values.All() {
		known := jsjson.Field[*jsjson.Object](fileSchema.Inlined(), "properties")
		if _, ok := known.Get(key); !ok {
			warnings = append(warnings, doc.KeyProblem([]string{key}, "is not a setting and has no effect"+suggest.Hint(key, known.Keys())))
			values.Delete(key) // or encoding/json would match it regardless of case
		}
	}
	return warnings
}

// overrides lists the environment variables that override a setting, and how each one's text is parsed.
var overrides = []struct {
	variable, key string
	read          func(string) any
}{
	{"PENTAD_HMAC_SECRET", "pentadHmacSecret", func(text string) any { return text }},
	{"BEHAVIOR_BUSY_TIMEOUT_MS", "busyTimeoutMs", readNumber},
	{"BEHAVIOR_MMAP_SIZE_BYTES", "mmapSizeBytes", readNumber},
	{"BEHAVIOR_TICK_RATE_HZ", "tickRateHz", readNumber},
	{"BEHAVIOR_STUCK_THRESHOLD", "stuckThreshold", readNumber},
	{"BEHAVIOR_MAX_ACTIONS_PER_SEC", "maxActionsPerSec", readNumber},
	{"BEHAVIOR_ALLOWLIST_ORIGINS", "allowlistOrigins", readList},
}

func override(values *jsjson.Object) (problems []fault.Problem) {
	for _, o := range overrides {
		text := env(o.variable)
		if strings.TrimSpace(text) == "" {
			continue
		}
		one := &document.Document{Value: jsjson.NewObject(o.key, o.read(text))}
		for _, p := range append(fileSchema.Validate(one.Value), checkOrigins(one)...) {
			problems = append(problems, fault.Problem{Source: o.variable, Cause: p.Cause})
		}
		values.Set(o.key, o.read(text))
	}
	return problems
}

func readNumber(text string) any {
	if value, err := jsjson.Parse([]byte(text)); err == nil {
		return value
	}
	return text
}

func readList(text string) any {
	items := []any{}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// LogLevel returns the level that the environment asks for; the default is info.
func LogLevel() slog.Level {
	var level slog.Level
	_ = level.UnmarshalText([]byte(env("BEHAVIOR_LOG_LEVEL", "BEHAVIOR_RUNTIME_MCP_LOG_LEVEL")))
	return level
}
