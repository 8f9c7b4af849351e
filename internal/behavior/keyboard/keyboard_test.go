package keyboard

import (
	"strings"
	"testing"
)

func TestLookupTakesCodesAndKeys(t *testing.T) {
	for _, c := range []struct {
		name, code, key, text string
		number                int64
	}{
		{"KeyA", "KeyA", "a", "a", 65},
		{"a", "KeyA", "a", "a", 65},
		{"A", "KeyA", "A", "A", 65},
		{"Space", "Space", " ", " ", 32},
		{" ", "Space", " ", " ", 32},
		{"Enter", "Enter", "Enter", "\r", 13},
		{"Shift", "ShiftLeft", "Shift", "", 16},
		{"ShiftRight", "ShiftRight", "Shift", "", 16},
		{"5", "Digit5", "5", "5", 53},
		{"Numpad5", "Numpad5", "5", "5", 101},
		{"+", "Equal", "+", "+", 187},
		{"ArrowLeft", "ArrowLeft", "ArrowLeft", "", 37},
		{"é", "", "é", "é", 0},
	} {
		k, err := Lookup(c.name)
		if err != nil || k.Code != c.code || k.Key != c.key || k.Text() != c.text || k.Number != c.number {
			t.Errorf("Lookup(%q) = %+v, %v; want %+v", c.name, k, err, c)
		}
	}
}

func TestUnknownKeySaysWhatWasMeant(t *testing.T) {
	for name, want := range map[string]string{
		"left": `"ArrowLeft"`, "ctrl": `"Control"`, "space": `"Space"`, "ArowUp": `"ArrowUp"`,
		"Control+a": "name one key", "": "unknown key", "\x00": "unknown key",
	} {
		if _, err := Lookup(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Lookup(%q) error = %v, want it to contain %s", name, err, want)
		}
	}
}

func FuzzLookup(f *testing.F) {
	for _, seed := range []string{"a", "Numpad0", "é", "\xff", "Shift"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		key, err := Lookup(name)
		if err != nil {
			return
		}
		if again, err := Lookup(key.ID()); err != nil || again.ID() != key.ID() {
			t.Errorf("the id %q of key %q names %+v, %v", key.ID(), name, again, err)
		}
	})
}
