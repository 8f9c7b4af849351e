package behavior

import "math"

const callTool = "call_tool"

var intoParameter = parameter{name: "into", kind: nameValue, doc: "The blackboard key that receives the result."}

var generalActions = []*leaf{
	{
		name: "set",
		doc:  "Writes one key of the blackboard.",
		signature: takes(
			parameter{name: "key", kind: nameValue, required: true, doc: "The key."},
			parameter{name: "value", kind: anyValue, required: true, nullIsValue: true, doc: "The value."},
		),
		act: func(n *node, args arguments) outcome { return n.write(args.text("key"), args["value"]) },
	},
	{
		name:      "sleep",
		doc:       "Running until the time has passed since the node was entered.",
		traits:    lasts | rests,
		signature: takes(parameter{name: "ms", kind: durationValue, required: true, doc: "Milliseconds."}),
		act: func(n *node, args arguments) outcome {
			if n.last != running {
				n.deadline = n.exec.after(args.number("ms"))
			}
			if n.exec.elapsed < n.deadline {
				return running
			}
			return success
		},
	},
	{
		name: "wait",
		doc: "Succeeds when the execution's tick number is a multiple of `ticks`, and is running otherwise. " +
			"To wait from entry, use `sleep`.",
		traits:    lasts,
		signature: takes(parameter{name: "ticks", kind: numberValue, fallback: 10.0, falsyIsUnset: true, doc: "The period."}),
		act: func(n *node, args arguments) outcome {
			if math.Mod(float64(n.exec.ticks), args.number("ticks")) == 0 {
				return success
			}
			return running
		},
	},
	{
		name: "finish",
		doc:  "Ends the execution, in either mode and from a trigger's behaviour too.",
		signature: takes(
			parameter{name: "status", kind: oneOf(string(Success), string(Failed)), fallback: string(Success), doc: "The execution's final status."},
		),
		act: func(n *node, args arguments) outcome {
			if Status(args.text("status")) == Success {
				return n.exec.decideEnding(Success, CauseFinished, "")
			}
			return n.exec.decideEnding(Failed, CauseFinished, "the tree finished as failed at "+n.spec.Path)
		},
	},
	expectAction,
	{
		name: "idle",
		doc:  "Does nothing, and succeeds.",
		act:  func(*node, arguments) outcome { return success },
	},
	{
		name:      "log",
		doc:       "Reports a message, and succeeds. A message that the node also reported on the tick before is left out.",
		signature: takes(parameter{name: "message", kind: anyValue, doc: "What to report."}),
		act: func(n *node, args arguments) outcome {
			message := args.text("message")
			if message == "" {
				message = jsonText(args["message"])
			}
			message = shorten(message, maxReasonBytes)
			if n.last == unvisited || n.visited != n.exec.ticks-1 || message != n.logged {
				n.exec.announce(EventLog, n.spec.Path, message)
			}
			n.logged = message
			return success
		},
	},
	{
		name:   callTool,
		doc:    "Calls a tool of an MCP server. Running until it answers, and cancelled on halt; an error result fails.",
		traits: lasts | calls,
		signature: takes(
			parameter{
				name: "server", kind: nameValue,
				doc: "A name in the config's `servers`. Without it, the server of `play --mcp`, or else the config's only one.",
			},
			parameter{name: "tool", kind: nameValue, required: true, doc: "The tool's name."},
			parameter{name: "args", kind: objectValue, doc: "The tool's arguments."},
			intoParameter,
		),
		act: (*node).call,
	},
	semanticRequest,
}

// gameActions are the actions inherited from behavior-mcp. Each writes its effect to the blackboard.
var gameActions = []*leaf{
	noting("move_to", "current_destination", "destination", []any{0.0, 0.0, 0.0}),
	noting("interact", "last_interaction", "target", "object"),
	noting("cast_spell", "last_spell", "spell", "default_spell"),
	marking("swing_sword", "last_combat_action", "swing_sword"),
	marking("shoot_arrow", "last_combat_action", "shoot_arrow"),
	marking("patrol", "patrolling", true),
	marking("patrol_area", "patrolling", true),
	marking("attack_nearest", "last_attack_target", "nearest_enemy"),
	marking("flee_to_safety", "fleeing", true),
	marking("heal", "healing", true),
	gameAction("gather", "Adds 1 to `resource_count`.", signature{}, func(n *node, _ arguments) outcome {
		count, _ := n.exec.board.get("resource_count")
		if !truthy(count) {
			count = nil
		}
		return n.write("resource_count", numberOr(count, 0)+1)
	}),
}

// noting declares a game action that copies its parameter to a key.
func noting(name, key, parameterName string, fallback any) *leaf {
	p := parameter{name: parameterName, kind: anyValue, fallback: fallback, falsyIsUnset: true, doc: "The value to note."}
	return gameAction(name, "Sets `"+key+"` to `"+parameterName+"`.", takes(p), func(n *node, args arguments) outcome {
		return n.write(key, args[parameterName])
	})
}

// marking declares a game action that sets a key to a fixed value.
func marking(name, key string, value any) *leaf {
	return gameAction(name, "Sets `"+key+"` to `"+jsonText(value)+"`.", signature{}, func(n *node, _ arguments) outcome {
		return n.write(key, value)
	})
}

func gameAction(name, doc string, s signature, effect func(*node, arguments) outcome) *leaf {
	return &leaf{
		name:      name,
		doc:       doc + " Also calls the page's handler of this name, if it has one.",
		signature: s,
		act: func(n *node, args arguments) outcome {
			x := n.exec
			if x.page.hasHandler(name) {
				params := map[string]any{"name": name, "args": map[string]any(args)}
				if _, ok := x.start(Action{Name: pageCall, Params: params, Path: n.spec.Path, Forget: true}); !ok {
					return running
				}
			}
			x.decide(effectAct, name, nil)
			return effect(n, args)
		},
	}
}
