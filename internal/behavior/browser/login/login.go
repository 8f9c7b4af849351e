// Package login reads and writes a browser's cookies and localStorage, in the format of Playwright's storageState.
package login

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/textfile"
)

// MaxBytes bounds a file.
const MaxBytes = 16 << 20

// A State is what a browser has stored for some sites.
type State struct {
	Cookies []Cookie `json:"cookies"`
	Origins []Origin `json:"origins"`
}

// A Cookie has a URL, or else a domain and a path.
type Cookie struct {
	Name         string  `json:"name"`
	Value        string  `json:"value"`
	URL          string  `json:"url,omitempty"`
	Domain       string  `json:"domain"`
	Path         string  `json:"path"`
	Expires      float64 `json:"expires"` // in seconds since 1970; -1 for a session cookie
	HTTPOnly     bool    `json:"httpOnly"`
	Secure       bool    `json:"secure"`
	SameSite     string  `json:"sameSite"`
	PartitionKey string  `json:"partitionKey,omitempty"`
	CrossSite    *bool   `json:"_crHasCrossSiteAncestor,omitempty"`
}

// An Origin is one site's storage.
type Origin struct {
	Origin       string          `json:"origin"`
	LocalStorage []Item          `json:"localStorage"`
	IndexedDB    json.RawMessage `json:"indexedDB,omitempty"` // kept for Playwright, and not loaded
}

// An Item is one entry of localStorage.
type Item struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Read reads a file.
func Read(path string) (State, error) {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return State{}, err
	}
	return Parse(text)
}

// Parse reads a state. It refuses any other JSON, because the file will be overwritten. An empty text is an empty state.
// No error quotes a value.
func Parse(text string) (s State, _ error) {
	if strings.TrimSpace(text) == "" {
		return s, nil
	}
	var fields map[string]json.RawMessage
	err := cmp.Or(json.Unmarshal([]byte(text), &fields), json.Unmarshal([]byte(text), &s))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return s, fmt.Errorf("line %d is not JSON", 1+strings.Count(text[:syntax.Offset], "\n"))
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return s, fmt.Errorf("%s has the wrong type", cmp.Or(mistyped.Field, "the whole"))
	}
	delete(fields, "cookies")
	delete(fields, "origins")
	if err != nil || len(fields) > 0 {
		return s, errors.New(`it has fields other than "cookies" and "origins"`)
	}
	for i, c := range s.Cookies {
		if c.URL == "" && (c.Domain == "" || c.Path == "") {
			return s, fmt.Errorf(`cookies[%d] needs "domain" and "path", or "url"`, i)
		}
	}
	for i, o := range s.Origins {
		if u, err := url.Parse(o.Origin); err != nil || u.Host == "" || o.Origin != u.Scheme+"://"+u.Host {
			return s, fmt.Errorf("origins[%d].origin is not an origin, such as https://example.com", i)
		}
	}
	return s, nil
}

// SetLocalStorage replaces what one origin has stored.
func (s *State) SetLocalStorage(origin string, items []Item) {
	if i := slices.IndexFunc(s.Origins, func(o Origin) bool { return o.Origin == origin }); i >= 0 {
		s.Origins[i].LocalStorage = items
	} else if len(items) > 0 {
		s.Origins = append(s.Origins, Origin{Origin: origin, LocalStorage: items})
	}
}

// Without returns a copy that lacks the cookies and items whose name or value holds a secret. isSecret may be nil.
func (s State) Without(isSecret func(string) bool) State {
	holds := func(name, value string) bool { return isSecret != nil && (isSecret(name) || isSecret(value)) }
	kept := State{Cookies: append([]Cookie{}, s.Cookies...), Origins: append([]Origin{}, s.Origins...)}
	kept.Cookies = slices.DeleteFunc(kept.Cookies, func(c Cookie) bool { return holds(c.Name, c.Value) })
	for i, o := range kept.Origins {
		items := append([]Item{}, o.LocalStorage...)
		kept.Origins[i].LocalStorage = slices.DeleteFunc(items, func(it Item) bool { return holds(it.Name, it.Value) })
	}
	return kept
}

// Write replaces a file. Only its owner can read the file, because a saved login gives access like a password.
func (s State) Write(path string) error {
	s = s.Without(nil) // a copy, with no nil list
	slices.SortStableFunc(s.Cookies, func(a, b Cookie) int { return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Name, b.Name)) })
	slices.SortStableFunc(s.Origins, func(a, b Origin) int { return cmp.Compare(a.Origin, b.Origin) })
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if len(text) >= MaxBytes {
		return fmt.Errorf("it comes to %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	if err := atomicfile.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, append(text, '\n'), 0o600)
}
