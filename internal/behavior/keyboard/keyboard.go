// Package keyboard names the keys of a US keyboard as web pages see them.
package keyboard

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ethogram/ethogram/internal/suggest"
)

// A Modifier is a set of modifier keys, in the DevTools protocol's bits.
type Modifier int64

// The modifier keys.
const (
	Alt Modifier = 1 << iota
	Control
	Meta
	Shift
)

// Values of KeyboardEvent.location.
const (
	left = 1 + iota
	right
	// Keypad is the Location of the keys on the numeric keypad.
	Keypad
)

// A Key is what a page's KeyboardEvent says about one key.
type Key struct {
	Code     string   // KeyboardEvent.code; empty for a character that the layout lacks
	Key      string   // KeyboardEvent.key
	Number   int64    // KeyboardEvent.keyCode, which older pages still read
	Location int64    // KeyboardEvent.location
	Modifier Modifier // what holding this key adds to other events
	Shifted  bool     // Key is the upper of the key's two characters

	upper string // Key under Shift, where that differs
}

// ID is the same for every name of one physical key: "KeyA", "a" and "A".
func (k Key) ID() string {
	if k.Code == "" {
		return k.Key
	}
	return k.Code
}

// WithShift returns the key as it reads while Shift is down.
func (k Key) WithShift() Key {
	if k.upper != "" {
		k.Key, k.Shifted = k.upper, true
	}
	return k
}

// Text returns what pressing the key types, if anything.
func (k Key) Text() string {
	switch {
	case k.Key == "Enter":
		return "\r"
	case utf8.RuneCountInString(k.Key) == 1:
		return k.Key
	}
	return ""
}

// Lookup finds a key by its KeyboardEvent.code ("KeyA", "Space") or its KeyboardEvent.key ("a", " ").
func Lookup(name string) (Key, error) {
	if key, ok := layout()[name]; ok {
		return key, nil
	}
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && r != utf8.RuneError && unicode.IsGraphic(r) {
		return Key{Key: name}, nil
	}
	return Key{}, fmt.Errorf("unknown key %q%s", name, hint(name))
}

// hint tries the common short forms ("left", "ctrl") before the nearest spelling.
func hint(name string) string {
	lower := strings.ToLower(name)
	if strings.Contains(lower, "+") {
		return "; name one key, and hold the others with key_hold under a parallel node"
	}
	short := map[string]string{"ctrl": "Control", "cmd": "Meta", "esc": "Escape", "return": "Enter", "del": "Delete", "spacebar": "Space"}
	names := slices.Sorted(maps.Keys(layout()))
	for _, known := range names {
		if known == short[lower] || strings.EqualFold(known, lower) || strings.EqualFold(known, "arrow"+lower) {
			return fmt.Sprintf("; did you mean %q?", known)
		}
	}
	if nearest := suggest.Hint(name, names); nearest != "" {
		return nearest
	}
	return `; name it as KeyboardEvent.code or .key does, such as "ArrowLeft", "Space" or "a"`
}

// layout maps every name to its key. Where two keys share a name, the first one added keeps it.
var layout = sync.OnceValue(func() map[string]Key {
	keys := map[string]Key{}
	add := func(key Key) {
		keys[key.Code] = key
		for _, k := range []Key{key, key.WithShift()} {
			if _, taken := keys[k.Key]; !taken {
				keys[k.Key] = k
			}
		}
	}
	for r := 'A'; r <= 'Z'; r++ {
		add(Key{Code: "Key" + string(r), Key: string(unicode.ToLower(r)), upper: string(r), Number: int64(r)})
	}
	for i, upper := range ")!@#$%^&*(" {
		digit := strconv.Itoa(i)
		add(Key{Code: "Digit" + digit, Key: digit, upper: string(upper), Number: int64('0' + i)})
		add(Key{Code: "Numpad" + digit, Key: digit, Number: int64(96 + i), Location: Keypad})
	}
	for i := 1; i <= 24; i++ {
		name := "F" + strconv.Itoa(i)
		add(Key{Code: name, Key: name, Number: int64(111 + i)})
	}
	for name, number := range namedKeys {
		add(Key{Code: name, Key: name, Number: number})
	}
	for _, key := range modifierKeys {
		key.Code, key.Location = key.Key+"Left", left
		add(key)
		key.Code, key.Location = key.Key+"Right", right
		add(key)
	}
	for _, key := range symbolKeys {
		add(key)
	}
	return keys
})

// namedKeys have the same code and key.
var namedKeys = map[string]int64{
	"Backspace": 8, "Tab": 9, "Enter": 13, "Pause": 19, "CapsLock": 20, "Escape": 27,
	"PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
	"PrintScreen": 44, "Insert": 45, "Delete": 46, "ContextMenu": 93, "NumLock": 144, "ScrollLock": 145,
}

var modifierKeys = []Key{
	{Key: "Shift", Number: 16, Modifier: Shift},
	{Key: "Control", Number: 17, Modifier: Control},
	{Key: "Alt", Number: 18, Modifier: Alt},
	{Key: "Meta", Number: 91, Modifier: Meta},
}

var symbolKeys = []Key{
	{Code: "Space", Key: " ", Number: 32},
	{Code: "Semicolon", Key: ";", upper: ":", Number: 186},
	{Code: "Equal", Key: "=", upper: "+", Number: 187},
	{Code: "Comma", Key: ",", upper: "<", Number: 188},
	{Code: "Minus", Key: "-", upper: "_", Number: 189},
	{Code: "Period", Key: ".", upper: ">", Number: 190},
	{Code: "Slash", Key: "/", upper: "?", Number: 191},
	{Code: "Backquote", Key: "`", upper: "~", Number: 192},
	{Code: "BracketLeft", Key: "[", upper: "{", Number: 219},
	{Code: "Backslash", Key: `\`, upper: "|", Number: 220},
	{Code: "BracketRight", Key: "]", upper: "}", Number: 221},
	{Code: "Quote", Key: "'", upper: `"`, Number: 222},
	{Code: "NumpadEnter", Key: "Enter", Number: 13, Location: Keypad},
	{Code: "NumpadMultiply", Key: "*", Number: 106, Location: Keypad},
	{Code: "NumpadAdd", Key: "+", Number: 107, Location: Keypad},
	{Code: "NumpadSubtract", Key: "-", Number: 109, Location: Keypad},
	{Code: "NumpadDecimal", Key: ".", Number: 110, Location: Keypad},
	{Code: "NumpadDivide", Key: "/", Number: 111, Location: Keypad},
}
