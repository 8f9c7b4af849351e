package behavior

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/fault"
)

// A Change sets or deletes one key of a blackboard.
type Change struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`
	Delete bool   `json:"delete,omitempty"`
}

// changesOf lists the entries of values in key order.
func changesOf(values map[string]any) []Change {
	changes := make([]Change, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		changes = append(changes, Change{Key: key, Value: values[key]})
	}
	return changes
}

// BlackboardJSON writes entries as one JSON object, in their order.
func BlackboardJSON(entries []Change) string {
	members := make([]string, len(entries))
	for i, entry := range entries {
		members[i] = jsonText(entry.Key) + ":" + jsonText(entry.Value)
	}
	return "{" + strings.Join(members, ",") + "}"
}

// A slot stores the value of one key. Nodes keep pointers to their slots, so that a tick needs no map lookup. While a
// node holds a slot, the slot stays even if its key is deleted.
type slot struct {
	value    any
	present  bool
	holders  int
	revision uint64 // the blackboard's revision when this slot last changed
	size     int    // of key and value; 0 when absent
	key      string
}

type blackboard struct {
	slots    map[string]*slot
	order    []*slot // those present, oldest first
	size     int
	revision uint64
}

// hold returns the slot of key, which then stays valid until release is called.
func (b *blackboard) hold(key string) *slot {
	s := b.slot(key)
	s.holders++
	return s
}

func (b *blackboard) release(s *slot) {
	if s.holders--; s.holders == 0 && !s.present {
		delete(b.slots, s.key)
	}
}

func (b *blackboard) slot(key string) *slot {
	s := b.slots[key]
	if s == nil {
		s = &slot{key: key}
		b.slots[key] = s
	}
	return s
}

func (b *blackboard) get(key string) (any, bool) {
	if s := b.slots[key]; s != nil {
		return s.value, s.present
	}
	return nil, false
}

// A checkedChange has a plain value of known size.
type checkedChange struct {
	Change
	size int
}

func check(c Change) (checkedChange, error) {
	if c.Delete {
		return checkedChange{Change: Change{Key: c.Key, Delete: true}}, nil
	}
	if len(c.Key) > MaxKeyBytes {
		return checkedChange{}, fmt.Errorf("the key %q is longer than %d bytes", shorten(c.Key, 40), MaxKeyBytes)
	}
	value, size, err := admit(c.Value)
	if err != nil {
		return checkedChange{}, fmt.Errorf("the value of %q %w", c.Key, err)
	}
	return checkedChange{Change{Key: c.Key, Value: value}, len(c.Key) + size}, nil
}

// CheckBlackboard reports whether a blackboard of these entries is within the limits.
func CheckBlackboard(entries []Change) error {
	_, err := new(blackboard).checkAll(entries)
	return err
}

// checkAll checks changes against the limits. It returns all of them ready to apply, or an error.
func (b *blackboard) checkAll(changes []Change) ([]checkedChange, error) {
	checked := make([]checkedChange, len(changes))
	var err error
	for i := 0; i < len(changes) && err == nil; i++ {
		checked[i], err = check(changes[i])
	}
	if err == nil {
		err = b.room(checked...)
	}
	if err != nil {
		return nil, fault.New(CodeValidation, "%v", err).WithRemedy("Store less, or delete keys that are no longer needed. Nothing was written.")
	}
	return checked, nil
}

// room returns an error if changes would take the blackboard past its limits.
func (b *blackboard) room(changes ...checkedChange) error {
	size, keys := b.size, len(b.order)
	var sizes map[string]int // of keys that an earlier change touched
	if len(changes) > 1 {
		sizes = make(map[string]int, len(changes))
	}
	for _, c := range changes {
		before, touched := sizes[c.Key]
		if s := b.slots[c.Key]; s != nil && !touched {
			before = s.size
		}
		size += c.size - before
		keys += min(c.size, 1) - min(before, 1)
		if sizes != nil {
			sizes[c.Key] = c.size
		}
	}
	switch {
	case keys > MaxKeys:
		return fmt.Errorf("the blackboard would have more than %d keys", MaxKeys)
	case size > MaxBlackboardBytes:
		return fmt.Errorf("the blackboard would be larger than %d bytes", MaxBlackboardBytes)
	}
	return nil
}

// apply makes a change for which there is room, and reports whether it changed anything.
func (b *blackboard) apply(c checkedChange) bool {
	old, present := b.get(c.Key)
	if c.Delete && !present || !c.Delete && present && same(old, c.Value) {
		return false
	}
	s := b.slot(c.Key)
	b.revision++
	b.size += c.size - s.size
	s.value, s.present, s.size, s.revision = c.Value, !c.Delete, c.size, b.revision
	switch {
	case c.Delete:
		at := slices.Index(b.order, s)
		b.order = slices.Delete(b.order, at, at+1)
		if s.holders == 0 {
			delete(b.slots, c.Key)
		}
	case !present:
		b.order = append(b.order, s)
	}
	return true
}

func (b *blackboard) entries() []Change {
	entries := make([]Change, len(b.order))
	for i, s := range b.order {
		entries[i] = Change{Key: s.key, Value: s.value}
	}
	return entries
}
