package behavior

import "fmt"

// The values that behavior-mcp assumes for health and distance when the key is absent.
const (
	fullHealth = 100
	farAway    = 999
)

var exprParameter = parameter{
	name: "expr", kind: nameValue, required: true,
	doc: "An expression over the blackboard that gives true or false: `ball.x < paddle.x - 8`.",
}

var exprCondition = &leaf{
	name: "expr",
	doc: "True when the expression is. " +
		"One that cannot be evaluated, such as one that reads a missing key, fails, under an `inverter` too.",
	traits:    evaluates,
	signature: takes(exprParameter),
	test: func(n *node, args arguments) func() outcome {
		f := n.formula(args.text("expr"))
		return func() outcome { return n.judge(f) }
	},
}

// judge evaluates a formula that must give true or false.
func (n *node) judge(f *formula) outcome {
	value, err := f.evaluate()
	holds, ok := value.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("the expression gave %s, not true or false", describe(value))
		f.value, f.err = nil, err
	}
	if err != nil {
		return n.cannotEvaluate(err)
	}
	n.problem = nil
	return verdict(holds)
}

var blackboardConditions = []*leaf{
	exprCondition,
	{
		name: "blackboard_check",
		doc:  "True when a key has exactly the expected type and value. Objects and arrays never match.",
		signature: takes(
			parameter{name: "key", kind: textValue, required: true, doc: "The key. A dot is part of the key."},
			parameter{name: "expected", kind: anyValue, nullIsValue: true, doc: "The value. Without it, the key must be absent."},
		),
		test: func(n *node, args arguments) func() outcome {
			expected, given := args["expected"]
			if !given {
				s := n.slot(args.text("key"))
				return func() outcome { return verdict(!s.present) }
			}
			s := n.need(args.text("key"))
			if !isScalar(expected) {
				return func() outcome { return failure }
			}
			return func() outcome { return verdict(s.present && s.value == expected) }
		},
	},
	{
		name: "timer_elapsed",
		doc:  "True from a given tick of the execution onwards. The first tick is 1.",
		signature: takes(
			parameter{name: "threshold_ticks", kind: numberValue, fallback: 60.0, falsyIsUnset: true, doc: "The first tick on which it is true."},
		),
		test: func(n *node, args arguments) func() outcome {
			threshold := args.number("threshold_ticks")
			return func() outcome { return verdict(float64(n.exec.ticks) >= threshold) }
		},
	},
	semanticCheck,
}

var gameConditions = []*leaf{
	comparison("hp_below", "hp", fullHealth, "is below", "threshold", 30, func(a, b float64) bool { return a < b }),
	comparison("enemy_in_range", "enemy_distance", farAway, "is at most", "range", 15, atMost),
	comparison("proximity_check", "target_distance", farAway, "is at most", "radius", 10, atMost),
	comparison("resource_above", "resource_count", 0, "is at least", "capacity", 20, func(a, b float64) bool { return a >= b }),
}

func atMost(a, b float64) bool { return a <= b }

// comparison declares a condition that compares a fixed key with its one parameter.
func comparison(
	name, key string, absent float64, relation, limitName string, limit float64, holds func(reading, limit float64) bool,
) *leaf {
	return &leaf{
		name:      name,
		doc:       fmt.Sprintf("True when the key `%s` (%v if absent) %s `%s`.", key, absent, relation, limitName),
		signature: takes(parameter{name: limitName, kind: numberValue, fallback: limit, doc: "What to compare with."}),
		test: func(n *node, args arguments) func() outcome {
			s, limit := n.need(key), args.number(limitName)
			return func() outcome { return verdict(holds(numberOr(s.value, absent), limit)) }
		},
	}
}
