package server

import "testing"

func FuzzCursorAndURI(f *testing.F) {
	f.Add(cursor{"abc", 20, filter{"a", "é<"}}.encode())
	f.Add("a%2Fb!")
	f.Add("e30")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := decodeCursor(text); err == nil {
			if again, err := decodeCursor(c.encode()); err != nil || again != c || c.Offset < 0 {
				t.Errorf("%+v came back as %+v, %v", c, again, err)
			}
		}
		if id, ok := decodeID(encodeURIComponent(text)); ok && id != text {
			t.Errorf("the id %q came back as %q", text, id)
		}
	})
}
