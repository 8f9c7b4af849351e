package behavior

import (
	"cmp"
	"strings"
)

// Key prefixes through which a tree asks a model a question and reads the answer.
const (
	requestPrefix   = "semantic_request_"
	decisionPrefix  = "semantic_decision_"
	timestampPrefix = "semantic_timestamp_"

	decisionLifetimeMs = 5000
)

// LocksKey is the blackboard key that holds the leases that callers take with manage_blackboard.
const LocksKey = "_locks"

// DecisionKey returns the key that takes the answer to a question.
func DecisionKey(question string) string { return decisionPrefix + question }

// reserved reports whether key is one that a page may not write.
func reserved(key string) bool {
	return key == LocksKey || strings.HasPrefix(key, decisionPrefix) || strings.HasPrefix(key, timestampPrefix)
}

var semanticKey = parameter{
	name: "key", aliases: []string{"statement", "query"}, kind: textValue, fallback: "default", falsyIsUnset: true,
	doc: "The question's name, K.",
}

var semanticCheck = &leaf{
	name: "semantic_check",
	doc: "True when `semantic_decision_K` holds a fresh answer that matches; it never waits. The answer is a value, dated by " +
		"`semantic_timestamp_K`, or `{result, timestamp}`, which matches when `result` is true. Dates are epoch milliseconds; " +
		"an answer older than 5,000 ms is stale, and one without a date never is.",
	signature: takes(
		semanticKey,
		parameter{name: "expected", kind: anyValue, fallback: true, doc: "What a plain answer must equal."},
	),
	test: func(n *node, args arguments) func() outcome {
		key, expected := args.text("key"), args["expected"]
		decision, stamp := n.need(decisionPrefix+key), n.slot(timestampPrefix+key)
		return func() outcome {
			answer, wrapped, fresh := readDecision(decision.value, stamp.value, n.exec.wallClock())
			if wrapped {
				return verdict(fresh && answer == true)
			}
			return verdict(fresh && strictlyEqual(answer, expected))
		}
	},
}

// readDecision returns the answer in a semantic_decision entry, and whether it is present and fresh. An entry of the
// form {result, timestamp} is unwrapped, and its own timestamp replaces stamp.
func readDecision(entry, stamp any, nowMs float64) (answer any, wrapped, fresh bool) {
	answer = entry
	if object, ok := entry.(map[string]any); ok {
		if result, ok := object["result"]; ok {
			answer, stamp, wrapped = result, object["timestamp"], true
		}
	}
	stale := nowMs-numberOr(stamp, nowMs) > decisionLifetimeMs
	return answer, wrapped, entry != nil && !stale
}

var semanticRequest = &leaf{
	name: "request_semantic_evaluation",
	doc: "Asks a model a question: writes `semantic_request_K` on every tick and is always running. " +
		"The answer goes in `semantic_decision_K`. " +
		"Put it after a `semantic_check` in a `selector`, so that the answer halts it.",
	traits: lasts | holds,
	signature: takes(
		semanticKey,
		parameter{
			name: "query", aliases: []string{"statement", "question"}, kind: textValue, falsyIsUnset: true, doc: "The question; K if absent.",
		},
		parameter{name: "target", kind: anyValue, doc: "What the question is about."},
		parameter{name: "context_data", kind: anyValue, doc: "Anything else that the model should see."},
	),
	act: func(n *node, args arguments) outcome {
		x, key := n.exec, args.text("key")
		query := cmp.Or(args.text("query"), key)
		request := map[string]any{"key": key, "query": query, "timestamp": x.wallClock()}
		for _, name := range []string{"target", "context_data"} {
			if args.has(name) {
				request[name] = args[name]
			}
		}
		if result := n.write(requestPrefix+key, request); result != success {
			return result
		}
		decision, _ := x.board.get(decisionPrefix + key)
		stamp, _ := x.board.get(timestampPrefix + key)
		_, _, answered := readDecision(decision, stamp, x.wallClock())
		switch {
		case answered:
			request = nil
		case n.question == nil || n.question["key"] != key:
			x.announce(EventQuestion, key, query)
		}
		n.question = request
		return running
	},
}
