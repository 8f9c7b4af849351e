package pool

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/redact"
)

// A typist is a page that takes one more character of a text in each frame.
type typist struct {
	Tab
	text  string
	typed int
}

func (p *typist) Start(a behavior.Action) { p.text = a.Text("text") }
func (p *typist) Cancel(uint64)           { p.text = p.text[:p.typed] }

func (p *typist) Take() browser.Update {
	u := browser.Update{Frame: true}
	if p.typed < len(p.text) {
		u.Errors = []browser.PageError{{Message: "key " + p.text[p.typed:p.typed+1]}}
		if p.typed++; p.typed == len(p.text) {
			u.Results = []behavior.Result{{ID: 1}}
		}
	}
	u.URL, u.Changes = "#"+p.text[:p.typed], []behavior.Change{{Key: "field", Value: p.text[:p.typed]}}
	return u
}

func TestASecretThatIsTypedKeyByKeyShowsNoKey(t *testing.T) {
	for cancelAt, want := range map[int]string{-1: "[secret:pw]", 5: "[part of a secret]"} {
		secrets, _ := redact.New(redact.Secret{Name: "pw", Value: "QZXJ@#~^"})
		lease := &Lease{Tab: &typist{}}
		if err := lease.Hide(secrets, false); err != nil {
			t.Fatal(err)
		}
		lease.Start(behavior.Action{ID: 1, Params: map[string]any{"text": redact.Mark("pw")}})
		var u browser.Update
		results := 0
		for frame := range 20 {
			if frame == cancelAt {
				lease.Cancel(1)
			}
			if u = lease.Take(); strings.ContainsAny(fmt.Sprint(u), "QZXJ@~^") {
				t.Errorf("frame %d is %v", frame, u)
			}
			if results += len(u.Results); len(u.Results) > 0 && len(u.Changes) == 0 {
				t.Error("the tree could go on before its sensors have caught up")
			}
		}
		if u.Changes[0].Value != want || (results == 1) != (cancelAt < 0) {
			t.Errorf("got %d results, and at last %v; want %s", results, u, want)
		}
	}
}
