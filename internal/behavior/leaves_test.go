package behavior

import (
	"testing"
	"time"
)

func TestConditions(t *testing.T) {
	const (
		orc     = `"spatial.nearby_entities":[7,{"id":"a","type":"Big Orc","distance":4,"affordance_mask":9}]`
		expired = `,"spatial._expires_at":"1970-01-01T00:16:39.999Z"`
		current = `,"spatial._expires_at":"1970-01-01T00:16:40.000Z"`
	)
	for _, c := range []struct{ name, parameters, blackboard, want string }{
		{"blackboard_check", `"key":"a.b","expected":1`, `"a.b":1.0`, "S"},
		{"blackboard_check", `"key":"a.b","expected":1`, `"a":{"b":1}`, "F"},
		{"blackboard_check", `"key":"a","expected":1`, `"a":"1"`, "F"},
		{"blackboard_check", `"key":"a","expected":[1]`, `"a":[1]`, "F"},
		{"blackboard_check", `"key":"a","expected":1`, `"a":[1]`, "F"},
		{"blackboard_check", `"key":"a"`, ``, "S"},
		{"blackboard_check", `"key":"a"`, `"a":null`, "F"},
		{"blackboard_check", `"key":"a","expected":null`, `"a":null`, "S"},
		{"blackboard_check", `"key":"a","expected":null`, ``, "F"},
		{"timer_elapsed", `"threshold_ticks":2`, ``, "FSS"},
		{"timer_elapsed", `"threshold_ticks":0`, ``, "FF"},
		{"hp_below", ``, ``, "F"},
		{"hp_below", ``, `"hp":30`, "F"},
		{"hp_below", ``, `"hp":"29"`, "S"},
		{"hp_below", `"threshold":0`, `"hp":1`, "F"},
		{"enemy_in_range", ``, `"enemy_distance":15`, "S"},
		{"enemy_in_range", `"max_range":50`, `"enemy_distance":16`, "F"},
		{"proximity_check", `"radius":999`, ``, "S"},
		{"proximity_check", ``, `"target_distance":10.5`, "F"},
		{"resource_above", ``, `"resource_count":20`, "S"},
		{"resource_above", `"capacity":1`, ``, "F"},

		{"semantic_check", ``, ``, "F"},
		{"semantic_check", ``, `"semantic_decision_default":true`, "S"},
		{"semantic_check", `"statement":"is it","expected":"yes"`, `"semantic_decision_is it":"yes"`, "S"},
		{"semantic_check", `"key":"k"`, `"semantic_decision_k":true,"semantic_timestamp_k":995000`, "SF"},
		{"semantic_check", `"key":"k"`, `"semantic_decision_k":true,"semantic_timestamp_k":9000000`, "S"},
		{"semantic_check", `"key":"k","expected":false`, `"semantic_decision_k":{"result":true,"timestamp":995000}`, "SF"},
		{"semantic_check", `"key":"k","expected":false`, `"semantic_decision_k":{"result":false}`, "F"},

		{"spatial_entity_near", `"entity_type":"ORC","required_affordances":8`, orc + current, "SF"},
		{"SpatialEntityNear", `"max_distance":3`, orc, "F"},
		{"spatial_entity_near", `"type":"elf"`, orc, "F"},
		{"spatial_entity_near", `"affordance_mask":10`, orc, "F"},
		{"spatial_entity_near", ``, `"nearby_entities":[{"distance":10}]`, "S"},
		{"spatial_entity_near", ``, `"nearby_entities":[{"type":"far"}]`, "F"},
		{"affordance_check", `"target_id":"a","required":9,"forbidden":16`, orc, "S"},
		{"AffordanceCheck", `"target_entity_id":"a","forbidden_affordances":1`, orc, "F"},
		{"affordance_check", `"target_id":"b","required":4`, orc + `,"spatial.affordance_mask":4`, "S"},
		{"affordance_check", ``, orc, "F"},
		{"threat_in_frustum", ``, orc, "F"},
		{"ThreatInFrustum", ``, `"vitals.threat_level":0.5`, "S"},
		{"threat_in_frustum", ``, `"vitals.threat_level":0,"threat_level":1`, "F"},
		{"threat_in_frustum", ``, `"spatial.nearby_entities":[{"type":"Enemy"}]`, "S"},
		{"threat_in_frustum", ``, `"spatial.nearby_entities":[{"type":"enemy","status":"dead"}]`, "F"},
		{"threat_in_frustum", ``, `"spatial.nearby_entities":[{"affordance_mask":16}]` + expired, "F"},
		{"path_clear", ``, ``, "S"},
		{"PathClear", `"min_clearance":5`, orc, "S"},
		{"path_clear", ``, `"spatial.nearby_entities":[{"distance":1,"affordance_mask":3}]`, "F"},
		{"path_clear", ``, `"spatial.nearby_entities":[{"distance":1},{"distance":1.5,"affordance_mask":0}]`, "S"},
		{"path_clear", ``, orc + expired, "F"},
	} {
		t.Run(c.name+" "+c.parameters+" on "+c.blackboard, func(t *testing.T) {
			begin(t, cond(c.name, c.parameters), Options{}).set(c.blackboard).want(c.want)
		})
	}
}

func TestGameActionsNoteTheirEffects(t *testing.T) {
	for _, c := range []struct{ name, parameters, key, want string }{
		{"move_to", ``, "current_destination", "[0,0,0]"},
		{"move_to", `"destination":{"x":{"$expr":"1 + 1"}}`, "current_destination", `{"x":2}`},
		{"interact", `"target":""`, "last_interaction", `"object"`},
		{"cast_spell", `"spell_name":"fire"`, "last_spell", `"default_spell"`},
		{"swing_sword", ``, "last_combat_action", `"swing_sword"`},
		{"shoot_arrow", ``, "last_combat_action", `"shoot_arrow"`},
		{"patrol", ``, "patrolling", "true"},
		{"patrol_area", ``, "patrolling", "true"},
		{"attack_nearest", ``, "last_attack_target", `"nearest_enemy"`},
		{"flee_to_safety", ``, "fleeing", "true"},
		{"heal", ``, "healing", "true"},
		{"gather", ``, "resource_count", "2"},
	} {
		begin(t, act(c.name, c.parameters), Options{}).want("SS").has(c.key, c.want).did()
	}
}

func TestGameActionCallsThePagesHandlerWithinTheRateLimit(t *testing.T) {
	r := begin(t, act("cast_spell", `"spell":"fire"`), Options{})
	r.SetHandlers([]string{"other", "cast_spell"})
	r.world.busy = true
	r.want("R").has("last_spell", "null")
	r.world.busy = false
	r.want("S").has("last_spell", `"fire"`).did("start page_call")
	equal(t, "call", jsonText(r.world.actions[0].Params), `{"args":{"spell":"fire"},"name":"cast_spell"}`)
}

func TestPageActionsArriveWithTheirDefaults(t *testing.T) {
	r := begin(t, act("click", `"selector":"#go"`), Options{}).want("R")
	equal(t, "parameters", jsonText(r.world.actions[0].Params), `{"button":"left","count":1,"selector":"#go","timeout_ms":5000}`)
}

func TestPageConditionsAreAnsweredFromTheLatestReport(t *testing.T) {
	r := begin(t, seq(not(cond("element_visible", `"selector":"#a"`)), cond("text_matches", `"selector":"#a","pattern":"(?i)^done"`)), Options{})
	equal(t, "watches", jsonText(r.Watches()), `[{"Selector":"#a","Text":true}]`)
	r.want("F")
	mentioned(t, r.Snapshot().Errors, "has not reported")
	r.Observe(Element{Selector: "#a", Text: "Done!"})
	r.want("S")
	equal(t, "errors", len(r.Snapshot().Errors), 0)
	r.Observe(Element{Selector: "#a", Text: "Not done"})
	r.want("F")
}

func TestSemanticQuestionStaysOpenUntilAnsweredAndReturnsWhenStale(t *testing.T) {
	r := begin(t, sel(cond("semantic_check", `"key":"safe"`), act("request_semantic_evaluation", `"key":"safe","question":"Is it safe?","target":7`)), Options{})
	r.want("RR").has("semantic_request_safe", `{"key":"safe","query":"Is it safe?","target":7,"timestamp":1000010}`)
	equal(t, "questions", len(r.Snapshot().Questions), 1)
	equal(t, "question events", r.count(EventQuestion), 1)
	r.set(`"semantic_decision_safe":{"result":false,"timestamp":1000020}`).want("R")
	equal(t, "questions after a no", len(r.Snapshot().Questions), 0)
	r.now = r.now.Add(6 * time.Second)
	r.want("R")
	equal(t, "question events", r.count(EventQuestion), 2)
	r.set(`"semantic_decision_safe":true`).want("S")
	equal(t, "questions after a yes", len(r.Snapshot().Questions), 0)
}

func TestLogReportsAMessageOnceWhileItStaysTheSame(t *testing.T) {
	r := begin(t, act("log", `"message":{"$expr":"m"}`), Options{})
	r.set(`"m":"one"`).want("SSS").set(`"m":[2]`).want("SS")
	equal(t, "events", jsonText(r.events), `[{"kind":"log","name":"root","detail":"one"},{"kind":"log","name":"root","detail":"[2]"}]`)
}

func TestDefaultTreesCompileWithoutWarningsAndDoSomething(t *testing.T) {
	defaults := Defaults()
	equal(t, "default trees", len(defaults), 8)
	for _, d := range defaults {
		p := compile(t, d.JSON)
		if warnings := p.LoadWarnings(Loop); len(warnings) > 0 || d.Description == "" {
			t.Errorf("%s: description %q, warnings %v", d.Name, d.Description, warnings)
		}
		r := beginProgram(t, p, Options{}).set(`"enemy_distance":4`)
		if r.run(60); len(r.Blackboard()) == 1 {
			t.Errorf("%s changed nothing in 60 ticks", d.Name)
		}
	}
}
