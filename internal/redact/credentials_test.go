package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func TestCredentialsInACommandLine(t *testing.T) {
	for _, line := range []string{ // <> marks what is hidden, and | parts the words
		"--token|<abc>|--api-key=<abc>|--apiKey|<abc>|-e|GITHUB_PERSONAL_ACCESS_TOKEN=<abc>|--env=DB_PASSWORD=<abc>",
		"--header|Authorization: Bearer <abc>|--header|X-Api-Key:<abc>|Authorization: Bearer ${TOKEN}|--key|$KEY",
		"postgresql://app:<p@ss>@db:5432/app|redis://:<abc>@cache|Server=db;Password=<abc>;User=app",
		`--config|{"notionApiKey":"<abc>","page":"home"}|<sk-0123456789abcdefghij>`,
		"https://host/api/<a1B2c3D4e5F6g7H8i9>/mcp?profile=work&api_key=<abc>|https://host/#access_token=<abc>|--password=<a#b&c d>",
		"https://host/mcp/<123e4567-e89b-12d3-a456-426614174000>|https://<ghx0123456789abcdefghij>@host/",
		`--secret|</x7Kq+Lm3/Pv9sTz0aB>|--key|C:\keys\my.key|--key|/Users/me/key`,
		"sh|-c|server --token <abc> --port 80",
		"--max-tokens|4096|--token-file|token.txt|--key|/etc/ssl/my.key|--no-auth|--verbose|--bypass|all|--monkey|patch",
		"--model|claude-3-5-sonnet-20241022|https://host/v1beta/deployments/gpt-4o-mini-2024-07-18?api-version=2024-10-21",
		"npx|@scope/server@1.2.3|ssh://git@host/repo|{{prompt}}|--token|{{prompt}}",
	} {
		args := strings.Split(strings.NewReplacer("<", "", ">", "").Replace(line), "|")
		if got, want := strings.Join(Args(args), "|"), regexp.MustCompile(`<.*?>`).ReplaceAllString(line, Redacted); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestACredentialIsFoundWhereverItTurnsUp(t *testing.T) {
	const secret = `s3cret/"value"+0123456789`
	t.Setenv("PLAIN", "an ordinary value")
	t.Setenv("SOME_KEY", secret)
	var found Credentials
	found.Env(map[string]string{"A": "${PLAIN}", "B": "${SOME_KEY}", "API_KEY": "test"})
	set := found.Set(regexp.MustCompile(`card \d{16}`))
	for text, want := range map[string]string{
		"is " + secret + ".":                                      "is [redacted].",
		"?k=" + url.QueryEscape(secret):                           "?k=[redacted]",
		`"s3cret/\"value\"+0123456789"`:                           `"[redacted]"`,
		base64.StdEncoding.EncodeToString([]byte("ab:" + secret)): "YWI6[redacted]Q==",
		"cut " + secret[:10] + "… and …" + secret[10:]:            "cut [redacted]… and …[redacted]",
		"a test of an ordinary value":                             "a test of an ordinary value",
		"card 4242424242424242, card 42":                          "[redacted], card 42",
	} {
		if got := set.Text(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	knowing := set.Knowing(func(see func(string)) { see("pay with card 4242424242424242") })
	if got := knowing.Text("with card 42424242…"); got != "with [redacted]…" {
		t.Errorf("a match that was cut: %s", got)
	}
	if new(Credentials).Set() != nil {
		t.Error("a set of nothing is not nil")
	}
}

func FuzzCredentials(f *testing.F) {
	f.Add("--token", "https://a:b@c/d?key=e#sig=f X-Auth: Bearer ${HOME} …")
	f.Fuzz(func(t *testing.T, flag, word string) {
		var found Credentials
		found.Server(word, []string{flag, word}, map[string]string{flag: word}, map[string]string{flag: word})
		found.Set().Text(word + "…" + word)
		if hidden := Args([]string{flag, word})[1]; hidden != word && !strings.Contains(hidden, Redacted) {
			t.Errorf("%q became %q", word, hidden)
		}
	})
}

func TestCredentialsOfTheEnvironment(t *testing.T) {
	const token = "a1b2c3d4e5f6g7h8i9"
	for name, value := range map[string]string{ // <> marks what is hidden
		"OPENAI_API_KEY_2": "<" + token + ">", "SECRET_KEY_BASE": "<" + token + ">", "MYSQL_PWD": "<correct-horse>",
		"CLAUDE_PROD": "<sk-ant-" + token + ">", "STORAGE": "Name=a;AccountKey=<" + token + "==>;Suffix=x",
		"OTEL_HEADERS": "Authorization=Bearer <" + token + ">", "COMMIT_MESSAGE": "Fix auth: check_access_policy",
		"COMMIT": token, "KEY_VAULT_NAME": "production-vault", "BRANCH": "sk-mend-the-login-page",
	} {
		t.Run(name, func(t *testing.T) {
			plain := strings.NewReplacer("<", "", ">", "").Replace(value)
			t.Setenv(name, plain)
			var found Credentials
			found.Inherited()
			if got, want := found.Set().Text(plain), regexp.MustCompile(`<.*?>`).ReplaceAllString(value, Redacted); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
