package wire

import "hash/maphash"

// conversationKeys are the keys under which the formats send a model its instructions and the history.
var conversationKeys = []string{"system", "instructions", "systemInstruction", "system_instruction", "messages", "input", "contents"}

var conversationSeed = maphash.MakeSeed()

// A Conversation is the set of strings in a request's instructions and history. Only their hashes are kept.
type Conversation map[uint64]bool

// ConversationOf returns the conversation in a request's body.
func ConversationOf(body Body) Conversation {
	c := Conversation{}
	for _, key := range conversationKeys {
		c.add(asObject(body.JSON).First(key))
	}
	return c
}

func (c Conversation) add(v any) {
	switch v := v.(type) {
	case string:
		c[maphash.String(conversationSeed, v)] = true
	case []any:
		for _, item := range v {
			c.add(item)
		}
	case object:
		for key, item := range v.All() {
			if key != "id" && key != "cache_control" { // a client may change these when it tries again
				c.add(item)
			}
		}
	}
}

// Includes reports whether c has every string that other has.
func (c Conversation) Includes(other Conversation) bool {
	for hash := range other {
		if !c[hash] {
			return false
		}
	}
	return true
}
