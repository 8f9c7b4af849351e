package project

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/ethogram/ethogram/internal/jsjson"
)

// Contract returns all that a reviewer of the Story sees. It leaves out the profile, which the revision covers.
func (s *Story) Contract() *jsjson.Object {
	contract := s.fields()
	contract.Set("source", s.Source)
	contract.Set("executable", s.Executable())
	if s.Command != nil {
		contract.Set("command", s.Command.Describe())
	}
	if s.Model != nil {
		contract.Set("model", s.Model.Raw)
	}
	return contract
}

// ShownContract returns the contract without the project's secrets. The digest is still computed with them.
func (s *Story) ShownContract() *jsjson.Object {
	return s.Secrets.Object((&Story{Story: s.Shown()}).Contract())
}

// fields returns the Story under the names that defineStory gives its parts.
func (s *Story) fields() *jsjson.Object {
	expectations := make([]any, len(s.Expectations))
	for i, e := range s.Expectations {
		expectations[i] = e.Raw
	}
	var agent any
	if s.Agent.Raw != nil {
		agent = s.Agent.Raw
	}
	fields := jsjson.NewObject("id", s.ID, "name", s.Name, "agent", agent, "description", s.Description,
		"given", s.Given, "prompt", s.Prompt, "expectations", expectations)
	for key, value := range s.Optional.All() {
		fields.Set(key, value)
	}
	return fields
}

// Digest returns the SHA-256 of the contract, as compact JSON with keys in locale order.
func (s *Story) Digest() string {
	whole := s.Contract()
	d := digester{sha256.New(), collate.New(language.English), map[*jsjson.Object][]string{}}
	for _, path := range s.Job.Story.Unset {
		d.markUnset(whole, path)
	}
	d.write(whole)
	return hex.EncodeToString(d.hash.Sum(nil))
}

type digester struct {
	hash     hash.Hash
	collator *collate.Collator
	// unset holds the keys whose value was undefined. @ethogram/mcp hashes the word undefined for them. We do the
	// same, so that its digests stay valid.
	unset map[*jsjson.Object][]string
}

func (d digester) markUnset(whole *jsjson.Object, path []any) {
	if len(path) < 2 { // the Story's own keys are a fixed set
		return
	}
	var at any = whole
	for _, step := range path[:len(path)-1] {
		object, _ := at.(*jsjson.Object)
		list, _ := at.([]any)
		key, _ := step.(string)
		if i, ok := step.(float64); ok && i >= 0 && i < float64(len(list)) {
			at = list[int(i)]
		} else {
			at, _ = object.Get(key)
		}
	}
	object, isObject := at.(*jsjson.Object)
	if key, isKey := path[len(path)-1].(string); isObject && isKey {
		d.unset[object] = append(d.unset[object], key)
	}
}

func (d digester) text(s string) { d.hash.Write([]byte(s)) }

func (d digester) write(v any) {
	switch v := v.(type) {
	case []any:
		d.text("[")
		for i, item := range v {
			if i > 0 {
				d.text(",")
			}
			d.write(item)
		}
		d.text("]")
	case *jsjson.Object:
		keys := slices.Concat(v.Keys(), d.unset[v])
		sortByLocale(d.collator, keys, func(key string) string { return key })
		d.text("{")
		for i, key := range keys {
			if i > 0 {
				d.text(",")
			}
			d.text(jsjson.Quote(key) + ":")
			if item, ok := v.Get(key); ok {
				d.write(item)
			} else {
				d.text("undefined")
			}
		}
		d.text("}")
	default:
		data, _ := jsjson.Marshal(v) // a JSON scalar, with a number in its own text
		d.hash.Write(data)
	}
}
