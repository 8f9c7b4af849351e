package behavior

import "maps"

// addedParameters are those that version 0.1.0 ignored, on the nodes that it had.
var addedParameters = map[string][]string{
	"click": {"modifiers"}, "key_hold": {"repeat"}, "key_press": {"repeat"}, "mouse_move": {"dx", "dy"},
	"type": {"keys", "delay_ms"}, typeSubtree: {"args"},
}

// keepFirstMeaning keeps the trees of version 0.1.0 working, whatever values they gave to the added parameters.
// If a node is valid only without them, they are still ignored, with a warning. In a recording of that version they always are.
func (c *compiler) keepFirstMeaning(s *spec) {
	signature, added := s.signature(), map[string]any{}
	for _, name := range addedParameters[s.subject()] {
		if value, given := s.given[name]; given {
			added[name] = value
		}
	}
	if len(added) == 0 {
		return
	}
	without := maps.Clone(s.given)
	maps.DeleteFunc(without, func(name string, _ any) bool { _, isAdded := added[name]; return isAdded })
	_, problems := signature.bind(s.given, true)
	if _, others := signature.bind(without, true); len(others) > 0 || len(problems) == 0 && !c.firstFormat {
		return
	}
	s.given = without
	for _, problem := range problems {
		c.warn(s.Path, "%s %s, so it runs without %s", s.subject(), problem, jsonText(added))
	}
	if c.firstFormat && s.leaf.is(calls) {
		s.unread = added
	}
}
