package jsjson

import "testing"

func TestLookupsTakeTheFirstSpellingThatIsNotNull(t *testing.T) {
	v, err := Parse([]byte(`{"none":null,"name":"a","yes":true,"inner":{"n":2,"below":-1,"huge":1e300},"items":[{"name":"b"},3]}`))
	if err != nil {
		t.Fatal(err)
	}
	o := As[*Object](v)
	inner, items := o.Child("absent", "inner"), o.Objects("items")
	for what, holds := range map[string]bool{
		"null is passed over":      o.Text("none", "name") == "a" && o.Flag("none", "yes"),
		"another type is not":      o.Text("yes", "name") == "" && o.List("name") == nil,
		"null is present":          o.Has("absent", "none") && !o.Has("absent"),
		"a chain needs no checks":  o.Child("absent").Child("deeper").Amount("n") == nil && !o.Child("absent").Has("n"),
		"an amount is in range":    *inner.Amount("n") == 2 && inner.Amount("below") == nil && inner.Amount("huge") == nil,
		"other items keep a place": len(items) == 2 && items[0].Text("name") == "b" && items[1] == nil,
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}
