package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/engine"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/testkit"
)

// A host calls the tools. In arguments, $ID stands for the execution that it loaded last.
type host struct {
	*testkit.Client
	t   *testing.T
	dir string
	id  string
}

// onVirtualClock runs a test in which time passes only when it sleeps.
func onVirtualClock(t *testing.T, test func(*host)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		root, err := config.Open(dir, "demo")
		if err != nil {
			t.Fatal(err)
		}
		e := engine.New(root, time.Now)
		t.Cleanup(func() { _ = e.Close() })
		test(&host{Client: testkit.InProcess(t, New(e)), t: t, dir: dir})
	})
}

func (h *host) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// do calls "tool action" with the members in args. want alternates paths in the reply and
// their JSON; a value that starts with ~ is text that must be part of it.
func (h *host) do(call, args string, want ...string) testkit.Result {
	h.t.Helper()
	tool, action, _ := strings.Cut(call, " ")
	if args != "" {
		args = "," + strings.ReplaceAll(args, "$ID", `"`+h.id+`"`)
	}
	result := h.Call(tool, fmt.Sprintf(`{"action":%q%s}`, action, args))
	if result.IsError != (len(want) > 0 && want[0] == "code") {
		h.t.Fatalf("%s %s: %s", call, args, result.Text())
	}
	for i := 0; i < len(want); i += 2 {
		got, _ := jsjson.Marshal(result.Get(want[i]))
		if part, ok := strings.CutPrefix(want[i+1], "~"); ok && !strings.Contains(string(got), part) || !ok && string(got) != want[i+1] {
			h.t.Errorf("%s %.200s: %s = %.500s, want %s", call, args, want[i], got, want[i+1])
		}
	}
	if call == "load_behavior load" && !result.IsError {
		h.id = result.Get("id").(string)
	}
	return result
}

func (h *host) start(args string) {
	h.t.Helper()
	h.do("manage_behaviors register", `"name":"count","tree":{"type":"action","name":"gather"}`)
	h.do("load_behavior load", `"behavior_name":"count"`+args)
}

func TestWritingATreeFromTheCatalogue(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		example := h.do("manage_behaviors catalog", "", "actions", `~"call_tool"`).Get("example").(string)
		h.do("manage_behaviors simulate", `"tree":`+example, "status", `"success"`, "blackboard.count", "3")
		h.do("manage_behaviors simulate", `"tree":`+example+`,"frames":[{},{"count":5}]`, "ticks", "2")
		h.do("manage_behaviors register", `"name":"ex","tree":`+example, "version", "1", "created", "true")
		h.do("load_behavior load", `"behavior_name":"ex","trace_id":"t"`, "status", `"running"`, "trace_id", `"t"`, "_suggestions.1.tool", `"get_metrics"`)
		h.do("get_status wait", "", "wait_reason", `"ended"`, "status", `"success"`, "session_id", "null")
		h.do("get_status tree_state", "", "node_count", "6", "nodes.0.path", `"root"`)

		h.do("manage_behaviors register", `"name":"blind","tree":{"type":"condition","name":"expr","parameters":{"expr":"ball.x > 1"}}`)
		h.do("load_behavior load", `"behavior_name":"blind"`)
		h.do("get_status wait", `"timeout_ms":1e9`, "wait_reason", `"timeout"`, "missing_keys", `["ball"]`, "current_tick", "3000")
	})
}

func TestRegistering(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		const hash = `"525a8692b67d373d79f4f837f4cdedd76345e447b123f6acf42a437047a9bc40"`
		h.do("manage_behaviors register", `"name":"nap","tree":{"id":"nap","type":"action","name":"wait","parameters":{"ticks":3.0}}`, "tree_hash", hash)
		h.do("manage_behaviors register", `"name":"nap","tree_json":"{\"id\":\"nap\", \"type\":\"action\",\"name\":\"wait\",\"parameters\":{\"ticks\":3}}"`, "version", "1", "created", "false")
		h.do("manage_behaviors register", `"name":"nap","tree":{"type":"action","name":"wait","parameters":{"tick":3}}`, "version", "2", "warnings.0.cause", "~ticks")
		h.do("manage_behaviors register", `"name":"nap","version":1,"tree":{"type":"action","name":"idle"}`, "code", `"VALIDATION_ERROR"`, "error", "~never changes")
		h.do("manage_behaviors register", `"name":"nap","tree":{"type":"subtree","parameters":{"name":"nap"}}`, "code", `"VALIDATION_ERROR"`)
		h.do("manage_behaviors register", `"name":"x","tree":{"type":"sequence","children":[{"type":"action","name":"heel"}]}`,
			"code", `"VALIDATION_ERROR"`, "problems.0.path", `"root/seq_0_action"`, "error", "~heal")
		h.do("manage_behaviors register", `"name":"x","tree_json":"{"`, "code", `"EXECUTION_ERROR"`)
		h.do("manage_behaviors register", `"name":"x"`, "code", `"VALIDATION_ERROR"`, "error", "~tree")
		h.do("manage_behaviors synthesize", `"name":"both","strategy":"parallel","actions":["heal",{"action":"gather"}]`, "synthesized", "true", "node_count", "3")
		h.do("manage_behaviors get", `"name":"nap","version":1`, "tree_hash", hash, "description", "null")
		h.do("manage_behaviors get", `"name":"npa"`, "code", `"NOT_FOUND_ERROR"`, "error", "~did you mean")
		h.do("manage_behaviors list", "", "#", "3", "0.name", `"both"`, "1.version", "2")
	})
}

func TestReadingMakesNothing(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		for _, call := range []string{"get_status current", "get_status wait", "get_status tree_state"} {
			h.do(call, "", "status", `"idle"`)
		}
		for _, call := range []string{
			"get_status history", "manage_behaviors list", "register_trigger list", "replay_recording list", "manage_runtime_db diff",
			"get_metrics current", "get_metrics history", "get_metrics aggregate", "get_metrics compare",
		} {
			h.do(call, "", "", "[]")
		}
		h.do("get_metrics drain_spool", "", "entries", "[]")
		h.do("manage_runtime_db stats", `"project":"Other Game"`, "project", `"other-game"`)
		h.do("manage_runtime_db doctor", "", "database_accessibility", `"NOT_CREATED"`)
		h.do("abort_behavior abort", "", "code", `"NOT_FOUND_ERROR"`)
		h.do("get_status screenshot", "", "code", `"NOT_FOUND_ERROR"`)
		h.do("manage_blackboard set", `"execution_id":"x","key":"k"`, "code", `"NOT_FOUND_ERROR"`)
		h.do("get_status current", `"project":"!"`, "code", `"VALIDATION_ERROR"`)
		if entries, _ := os.ReadDir(h.dir); len(entries) > 0 {
			h.t.Errorf("the root holds %v", entries)
		}
	})
}

// The schemas and the handlers each list the actions, so this is what keeps them together.
func TestEveryAdvertisedActionIsAnswered(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		for tool, err := range h.Session.Tools(h.t.Context(), nil) {
			if err != nil {
				h.t.Fatal(err)
			}
			for _, action := range testkit.At(tool.InputSchema, "properties.action.enum").([]any) {
				if text := h.Call(tool.Name, map[string]any{"action": action}).Text(); strings.Contains(text, "EXECUTION_ERROR") {
					h.t.Errorf("%s %s: %s", tool.Name, action, text)
				}
			}
		}
		for args, want := range map[[2]string]int64{{"get_status", `{"action":"now"}`}: -32602, {"get_status", `{}`}: -32602, {"nothing", `{}`}: -32601} {
			_, err := h.Try(args[0], args[1])
			if refusal, _ := errors.AsType[*jsonrpc.Error](err); refusal == nil || refusal.Code != want {
				h.t.Errorf("%v: error = %v, want code %d", args, err, want)
			}
		}
	})
}

func TestControl(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.start(`,"session_id":"s","parameters":{"speed":1}`)
		h.pass(time.Second)
		h.do("abort_behavior pause", `"reason":"hold"`, "status", `"paused"`, "tick_count", "60", "intention_id", `"manual"`, "session_id", `"s"`, "error_message", `"hold"`)
		h.do("set_parameters set", `"execution_id":$ID,"parameters":"{\"speed\":2}"`, "speed", "2", "parameters.speed", "2")
		h.do("set_parameters reset", `"execution_id":$ID`, "speed", "1", "parameters", "{}")
		h.do("set_parameters get", "", "code", `"VALIDATION_ERROR"`, "error", "~execution_id")
		h.do("abort_behavior resume", "", "status", `"running"`)
		h.do("manage_behaviors register", `"name":"slow","tree":{"type":"action","name":"wait","parameters":{"ticks":9999}}`)
		h.do("load_behavior swap", `"behavior_name":"slow","mode":"once"`, "code", `"VALIDATION_ERROR"`)
		h.do("load_behavior swap", `"behavior_name":"slow"`, "id", `"`+h.id+`"`)
		h.do("get_status wait", "", "wait_reason", `"stuck"`, "stuck_detected", "true", "_suggestions.0.args.action", `"abort"`)
		h.do("abort_behavior unstick", "", "status", `"running"`, "unstick_recovered", "true")
		h.do("load_behavior unload", `"behavior_name":"count"`, "code", `"NOT_FOUND_ERROR"`)
		h.do("load_behavior unload", `"behavior_name":"slow"`, "status", `"aborted"`)
		h.do("abort_behavior abort", `"execution_id":$ID`, "error_message", `"unloaded"`)
		h.do("abort_behavior resume", `"execution_id":$ID`, "code", `"VALIDATION_ERROR"`, "error", "~has ended")
		h.do("get_status history", "", "#", "1")
		h.do("load_behavior load", `"behavior_name":"count","target":{"sensors":{}}`, "code", `"VALIDATION_ERROR"`, "error", "~url")

		h.start("")
		h.do("abort_behavior kill", `"project":"!"`, "code", `"VALIDATION_ERROR"`, "error", "~the kill switch is engaged")
		h.do("get_status current", "", "status", `"aborted"`, "end_cause", `"killed"`)
		h.do("load_behavior load", `"behavior_name":"count","project":"fresh"`, "code", `"SAFETY_ERROR"`, "advice", "~stop --reset")
	})
}

func TestBlackboard(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.start("")
		board := func(action, args string, want ...string) {
			h.t.Helper()
			h.do("manage_blackboard "+action, `"execution_id":$ID`+args, want...)
		}
		board("set", `,"key":"nothing","value":null`, "", `{"nothing":null}`)
		board("set", `,"key":"yes","value_json":"true"`, "yes", "true")
		board("set", `,"key":"text","value":"true"`, "text", `"true"`)
		board("set", `,"key":"text"`, "", `{"nothing":null,"yes":true}`)
		board("get", `,"key":"absent"`, "", `{"key":"absent"}`)
		board("delete", `,"key":"yes"`, "success", "true", "remaining_keys", `["nothing"]`)
		board("delete", `,"key":"yes"`, "success", "false")
		board("lease", `,"key":"door","agent_id":"a","duration_seconds":2`, "success", "true", "expires_at", `"2000-01-01T00:00:02.000Z"`)
		board("lease", `,"key":"door","agent_id":"b"`, "success", "false", "expires_at", `"2000-01-01T00:00:02.000Z"`)
		board("lease", `,"key":"door","agent_id":"b","mode":"release"`, "success", "false")
		board("list", "", "entries", `[{"key":"nothing","type":"object"}]`)
		h.pass(2 * time.Second)
		board("lease", `,"key":"door","agent_id":"b"`, "success", "true")
		board("lease", `,"key":"door","agent_id":"b","mode":"release"`, "success", "true")
		h.do("abort_behavior abort", "")
		board("ingest_slice", `,"slice_type":"vitals","payload":{"hp":3}`, "keys_updated", `["vitals.hp","vitals._ingested_at","vitals._expires_at"]`, "ttl_ms", "5000")
		board("get", `,"key":"vitals._expires_at"`, "value", `"2000-01-01T00:00:07.000Z"`)

		long := strings.Repeat("x", 100_000)
		if cut := h.do("manage_blackboard set", `"execution_id":$ID,"key":"long","value":"`+long+`"`); !strings.Contains(cut.Text(), "This result is truncated") {
			h.t.Error("a cut blackboard is not marked")
		}
		board("get", `,"key":"long"`, "value", `"`+long+`"`)
	})
}

func TestTriggers(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.start(`,"parameters":{"hp":30}`)
		h.do("manage_behaviors register", `"name":"flee","tree":{"type":"action","name":"flee_to_safety"}`)
		h.do("register_trigger register", `"name":"t","behavior_name":"flee","condition_type":"hp_treshold"`, "code", `"VALIDATION_ERROR"`, "error", "~hp_threshold")
		first := h.do("register_trigger register", `"name":"t","behavior_name":"flee","condition_type":"enemy_proximity"`, "priority", "0.5", "cooldown_ms", "1000")
		h.do("register_trigger register", `"name":"t","behavior_name":"flee","condition_type":"hp_threshold","while":true,"cooldown_ms":0`, "id", fmt.Sprintf("%q", first.Get("id")))
		h.pass(time.Second)
		h.do("get_status current", "", "active_trigger", `"t"`, "blackboard_json", `"{\"hp\":30,\"fleeing\":true}"`)
		h.do("manage_behaviors simulate", `"name":"count","frames":[{"hp":1}]`, "blackboard.fleeing", "true")
		h.do("register_trigger disable", `"name":"t"`, "is_enabled", "false")
		h.pass(time.Second)
		h.do("set_parameters get", `"execution_id":$ID`, "resource_count", "60")
		h.do("register_trigger enable", fmt.Sprintf(`"trigger_id":%q`, first.Get("id")), "is_enabled", "true")
		h.do("register_trigger list", "", "0.last_fired_at", `"2000-01-01T00:00:00.016Z"`)
		h.do("register_trigger remove", `"name":"t"`, "removed", "true")
		h.do("register_trigger remove", `"name":"t"`, "code", `"NOT_FOUND_ERROR"`)
	})
}

func TestRecordings(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.start("")
		h.pass(time.Second)
		saved := fmt.Sprintf(`"recording_id":%q`, h.do("replay_recording capture", `"execution_id":$ID`, "total_frames", "60", "replayable", "true").Get("id"))
		h.pass(time.Second)
		h.do("replay_recording replay", saved, "identical", "true", "ticks", "60")
		h.do("replay_recording replay", `"execution_id":$ID`, "identical", "true", "ticks", "120")
		h.do("replay_recording get", saved+`,"offset":58`, "frames.#", "2", "frames.0.tick", "59")
		h.do("manage_behaviors register", `"name":"count","tree":{"type":"guard","name":"expr","parameters":{"expr":"(resource_count ?? 0) < 7"},"children":[{"type":"action","name":"gather"}]}`)
		h.do("replay_recording replay", saved+`,"behavior_name":"count"`, "identical", "false", "first_divergence.tick", "8")

		supplied := h.do("replay_recording capture", `"execution_id":$ID,"name":"mine","frames":[{"b":1,"a":2},3]`, "frames_json", `"[{\"b\":1,\"a\":2},3]"`, "duration_ms", "33")
		h.do("replay_recording get", fmt.Sprintf(`"recording_id":%q,"offset":1`, supplied.Get("id")), "frames", "[3]")
		h.do("replay_recording replay", fmt.Sprintf(`"recording_id":%q`, supplied.Get("id")), "code", `"NOT_FOUND_ERROR"`, "error", "~cannot be replayed")
		h.do("replay_recording list", "", "#", "2", "0.behavior_name", `"mine"`)
	})
}

func TestMetrics(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.start(`,"mode":"once"`)
		first := h.id
		h.do("get_status wait", "")
		h.do("manage_behaviors register", `"name":"count","tree":{"type":"action","name":"heal"}`)
		h.do("load_behavior load", `"behavior_name":"count"`)
		h.pass(time.Second)
		h.do("get_metrics current", `"execution_id":$ID`, "0.actual_hz", "60", "0.late_ticks", "0", "0.status", `"running"`)
		h.do("abort_behavior abort", "")
		h.do("get_metrics history", "", "#", "2", "0.tick_count", "60", "0.actual_hz", "60")
		h.do("get_metrics aggregate", "", "#", "1", "0.executions", "2", "0.tick_count", "61", "0.success_rate", "0.5")
		h.do("get_metrics compare", `"behavior_name":"count"`, "1.behavior_version", "2", "1.delta.success_rate", "-1")
		h.do("get_metrics compare", `"execution_ids":[$ID,"`+first+`"]`, "1.delta.success_rate", "1")
		h.do("get_metrics drain_spool", `"limit":1`, "drained_count", "1", "entries.0.parameters.resource_count", "1", "more", "true")
		h.do("get_metrics spool", `"unsynced_only":true`, "total", "1", "entries.0.status", `"aborted"`)
	})
}

func TestADrainTakesOnlyWhatItReturns(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		long := strings.Repeat("x", 35_000)
		for range 3 {
			h.start(`,"parameters":{"note":"` + long + `"}`)
			h.do("abort_behavior abort", "")
		}
		if page := h.do("get_status history", "", "#", "1"); !strings.Contains(page.Text(), "offset 1") {
			h.t.Error("a short page does not say how to get the next")
		}
		for _, more := range []string{"true", "true", "false"} {
			h.do("get_metrics drain_spool", "", "drained_count", "1", "entries.0.parameters.note", `"`+long+`"`, "more", more)
		}
	})
}

func TestEveryChangeIsAudited(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.start("")
		checkpoint := h.do("manage_runtime_db audit", "", "total_events", "2").Get("checkpoint")
		for i, call := range [][2]string{
			{"manage_blackboard set", `"execution_id":$ID,"key":"k","value":"secret"`},
			{"manage_blackboard lease", `"execution_id":$ID,"key":"k"`},
			{"set_parameters set", `"execution_id":$ID,"parameters":{}`},
			{"load_behavior swap", `"behavior_name":"count"`},
			{"abort_behavior pause", ""},
			{"abort_behavior resume", ""},
			{"abort_behavior unstick", ""},
			{"register_trigger register", `"name":"t","behavior_name":"count","condition_type":"hp_below"`},
			{"replay_recording capture", `"execution_id":$ID`},
			{"manage_runtime_db snapshot", `"name":"s"`},
			{"register_trigger disable", `"name":"t"`},
			{"get_metrics drain_spool", ""},
			{"abort_behavior abort", ""},
		} {
			h.do(call[0], call[1])
			h.do("manage_runtime_db audit", "", "total_events", fmt.Sprint(3+i))
		}
		h.do("manage_runtime_db diff", `"name":"s"`, "identical", "false", "triggers.changed", `[{"fields":["is_enabled"],"name":"t"}]`)
		h.do("manage_runtime_db restore", `"name":"s"`, "restored_triggers", "1", "restored_executions", "1")
		h.do("manage_runtime_db restore", `"name":"t"`, "code", `"VALIDATION_ERROR"`)
		h.do("manage_runtime_db diff", "", "#", "2")
		audit := h.do("manage_runtime_db audit", fmt.Sprintf(`"checkpoint":%q,"limit":100`, checkpoint), "consistency.consistent", "true", "events.0.action", `"restore"`)
		if strings.Contains(audit.Text(), "secret") {
			h.t.Error("a blackboard value is in the audit log")
		}
		h.do("manage_runtime_db audit", fmt.Sprintf(`"event_id":%q`, audit.Get("events.1.id")), "inclusion.index", "15")
		h.do("manage_runtime_db doctor", "", "status", `"healthy"`, "journal_mode.0.journal_mode", `"wal"`)
	})
}

func TestResourcesAndPrompts(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		read := func(uri, path, want string) {
			h.t.Helper()
			result, err := h.Session.ReadResource(h.t.Context(), &mcp.ReadResourceParams{URI: uri})
			var value any
			if err != nil || json.Unmarshal([]byte(result.Contents[0].Text), &value) != nil || fmt.Sprint(testkit.At(value, path)) != want {
				h.t.Errorf("%s: %s = %v, %v, want %s", uri, path, testkit.At(value, path), err, want)
			}
		}
		read("runtime:///demo/watchdog", "current_status", "idle")
		read("runtime:///demo/active_tree", "", "map[behavior:<nil>]")
		h.start(`,"parameters":{"a":1}`)
		read("runtime:///demo/status", "status", "running")
		read("runtime:///demo/active_tree", "behavior.name", "count")
		read("runtime:///demo/blackboard", "", `{"a":1}`)
		read("runtime:///%20Demo/behaviors", "#", "1")
		for _, name := range []string{"metrics", "triggers", "recordings"} {
			read("runtime:///demo/"+name, "#", "0")
		}
		read("runtime:///health", "status", "healthy")
		read("pv://docs/get_status", "inputSchema.type", "object")
		if _, err := h.Session.ReadResource(h.t.Context(), &mcp.ReadResourceParams{URI: "pv://docs/nothing"}); err == nil {
			h.t.Error("an unknown tool has documentation")
		}

		arguments := map[string]string{"goal": "THIS", "execution_id": "THIS", "behavior_name": "THIS", "emergency_condition": "fire"}
		for _, name := range []string{"behavior-design", "debug-stuck", "optimize-behavior", "trigger-design"} {
			result, err := h.Session.GetPrompt(h.t.Context(), &mcp.GetPromptParams{Name: name, Arguments: arguments})
			if err != nil {
				h.t.Fatal(err)
			}
			_, bare := h.Session.GetPrompt(h.t.Context(), &mcp.GetPromptParams{Name: name})
			if text := result.Messages[0].Content.(*mcp.TextContent).Text; !strings.Contains(text, "THIS") || strings.Contains(text, "{") || bare == nil {
				h.t.Errorf("%s gives %q, and without arguments the error %v", name, text, bare)
			}
		}
	})
}

func TestCallsThatTheOriginalAnswered(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.do("manage_behaviors register", `"name":"a","client_request_id":"r","tree":{"type":"action","name":"heal"}`)
		h.do("manage_behaviors register", `"name":"a","client_request_id":"r","tree":{"type":"action","name":"idle"}`, "version", "2", "tree_json", "~idle")
		h.do("manage_behaviors synthesize", `"name":"b","client_request_id":"s","steps":["heal"]`, "created", "true")
		h.do("manage_behaviors synthesize", `"name":"c","client_request_id":"s","steps":["idle"]`, "name", `"b"`, "synthesized", "true", "warnings.0.cause", "~not stored")
		h.start("")
		h.do("set_parameters set", `"execution_id":$ID`, "parameters", "{}")
		h.do("replay_recording capture", `"execution_id":$ID,"frames":[]`, "behavior_name", `"behavior"`)
		h.do("get_metrics current", `"execution_id":"unknown"`, "", "[]")
	})
}

func TestRepliesPointAtLikelyMistakes(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.do("manage_behaviors register", `"name":"ask","tree":{"type":"action","name":"request_semantic_evaluation","parameters":{"key":"safe"}}`)
		h.do("load_behavior load", `"behavior_name":"ask","client_request_id":"r"`)
		h.do("load_behavior load", `"behavior_name":"ask","client_request_id":"r"`, "id", `"`+h.id+`"`, "warnings.0.cause", "~nothing new")
		h.do("get_status wait", "", "_suggestions.0.args.key", `"semantic_decision_safe"`, "_suggestions.0.reason", "~value_json")
	})
}

func TestAnArgumentThatWasOnceIgnoredRefusesNoOlderAction(t *testing.T) {
	onVirtualClock(t, func(h *host) {
		h.do("manage_behaviors register", `"name":"a","tree":{"type":"action","name":"idle"},"brief":"It waits"`)
		h.do("load_behavior load", `"behavior_name":"a","goal":"reach the exit","score":3,"seeds":[1],"vary":{"a":1},"jobs":99`,
			"status", `"running"`)
		h.do("set_parameters get", `"execution_id":$ID,"selector":1,"sensor":true`)
		h.do("get_status current", `"trials_id":1`)
		h.do("replay_recording list", `"swap":true`)
		h.do("abort_behavior abort", `"trials_id":1`, "status", `"aborted"`)

		arguments := json.RawMessage(`{"action":"trials","behavior_name":"a","goal":"reach the exit"}`)
		_, err := h.Session.CallTool(h.t.Context(), &mcp.CallToolParams{Name: "load_behavior", Arguments: arguments})
		if err == nil || !strings.Contains(err.Error(), "goal") {
			h.t.Errorf("trials with a bad goal: %v", err)
		}
	})
}
