package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
)

const password = `Tr0ub "4&é/%41`

func set(t testing.TB, values ...string) *Set {
	t.Helper()
	var secrets []Secret
	for i, value := range values {
		secrets = append(secrets, Secret{string(rune('a' + i)), value})
	}
	s, err := New(secrets...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func spelled(secret string) []string {
	return []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), url.QueryEscape(url.QueryEscape(secret)), html.EscapeString(secret),
		hex.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(secret)), strings.Join(strings.Split(secret, ""), ","),
	}
}

func TestEverySpellingIsHidden(t *testing.T) {
	s := set(t, password)
	for _, text := range append(spelled(password), strings.ToUpper(password), inJSON(password),
		"KeyT KeyR Digit0 KeyU KeyB Space ShiftLeft Quote Digit4 Digit7 é Slash Digit5 Digit4 Digit1") {
		same(t, s.Text(text+"!"), "[secret:a]!")
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		basic := base64.StdEncoding.EncodeToString([]byte(user + password))
		if got := s.Text(basic); len(strings.Replace(got, "[secret:a]", "", 1)) > 10 {
			t.Errorf("%s became %s", basic, got)
		}
	}
	same(t, set(t, "two  \nlines").Text("two lines"), "[secret:a]")
	const innocent = "Trouble at 4&5, [a] … Tr0"
	same(t, s.Text(innocent), innocent)
}

func TestPartsOfASecret(t *testing.T) {
	s := set(t, password)
	same(t, s.Text("?p=Tr0ub+%2… and Tr0ub"), "?p=[part of a secret]… and Tr0ub")
	same(t, s.Text(strings.Repeat(".", longText) + "Tr0ub")[longText:], partMark)
	same(t, s.Partial().Text("Tr, Tr0u, "+password), "Tr, [part of a secret], [secret:a]")
	same(t, set(t, "hunter", "hunter22", "22 skidoo").Text("hunter hunter22 skidoo."), "[secret:a] [secret:b].")
}

func TestOnlyWhoKnowsASecretCanHaveItRevealed(t *testing.T) {
	s := set(t, password).Foreign()
	same(t, s.Reveal(s.Text("[secret:a] "+password)), "[secret a] "+password)
}

func TestValues(t *testing.T) {
	var value any
	_ = json.Unmarshal([]byte(`{"hunter2": 1, "pin": 4711, "x": 14711.5, "keys": ["Tab","h","u","n","t","e","r","2"],
		"events": [{"c":4},{"c":7},{"c":1},{"c":1}], "rows": ["a","b","c","hunter2"]}`), &value)
	same(t, set(t, "hunter2", "4711").Value(value),
		"map[[secret:a]:1 events:[secret:b] keys:[secret:a] pin:[secret:b] rows:[a b c [secret:a]] x:14711.5]")
}

func TestInReachesEveryFieldAndChangesNoOriginal(t *testing.T) {
	type inner struct{ Text *string }
	type outer struct {
		List  []inner
		Map   map[string]string
		Any   any
		Raw   json.RawMessage
		Cause error
	}
	const secret = "hunter2"
	original := outer{
		[]inner{{new(secret)}}, map[string]string{secret: secret}, []string{secret}, []byte(`"hunter2"`),
		fault.New("CODE", "at %s", secret).WithRemedy("Not %s.", secret),
	}
	hidden := In(set(t, secret), original)
	text, _ := json.Marshal([]any{hidden.List, hidden.Map, hidden.Any, hidden.Raw, hidden.Cause.Error()})
	same(t, strings.Count(string(text), "[secret:a]"), 7)
	same(t, fault.Is(hidden.Cause, "CODE"), true)
	same(t, *original.List[0].Text+original.Map[secret], secret+secret)
}

func TestBadSecretsAreRefusedWithoutBeingShown(t *testing.T) {
	for _, secret := range []Secret{{"a", " xyz "}, {"a", strings.Repeat("xyz", MaxBytes)}, {"a", "xyz\xff"}, {"a b", "xyzzy"}} {
		if _, err := New(secret); err == nil || strings.Contains(err.Error(), "xyz") {
			t.Errorf("%.20q gave %v", secret, err)
		}
	}
	long := strings.Repeat("é/", MaxBytes/3)
	same(t, set(t, long).Partial().Text(long+"…"), "[secret:a]…")
}

func FuzzNoSpellingGetsThrough(f *testing.F) {
	f.Add(password, "before", "after")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		// A long secret that repeats itself costs its length times the text's, which the fuzzer would take for a hang.
		if len(secret) > MaxBytes/8 {
			return
		}
		s, err := New(Secret{"a", secret})
		if err != nil || strings.TrimSpace(secret) != secret {
			return
		}
		for _, text := range spelled(secret) {
			if got := s.Text(before + " " + text + " " + after); !strings.Contains(got, "[secret:a]") && !strings.Contains(got, partMark) {
				t.Errorf("%q is not hidden in %q", secret, got)
			}
		}
	})
}

func BenchmarkText(b *testing.B) {
	s, text := set(b, password).Foreign(), strings.Repeat("The page says this, that and 42 other things. ", 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		s.Text(text)
	}
}
