package safety

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/ethogram/ethogram/internal/atomicfile"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

const (
	// DefaultTokenLifetime is how long a minted token is good unless told otherwise.
	DefaultTokenLifetime = 30 * time.Second

	audience   = "behavior-mcp"
	clockSkew  = 2 * time.Second
	timeLayout = "2006-01-02T15:04:05.000Z"
	usedDir    = "used.tokens"
	// A used token is remembered this long past its expiry, in case the clock is set back.
	usedMargin = 24 * time.Hour
	// Forgetting looks at every used token, so it is done only this often. The file's time says when.
	sweepInterval = time.Hour
	sweptFile     = "swept"

	tokenRemedy = "Get a fresh token for exactly this behavior and these parameters, from the gate_intention tool of " +
		"agent-reasoning-mcp or from a person running `ethogram behavior token NAME --params JSON`, and send it as dispatch_token."
)

// A Token is a signed permission to dispatch one behavior once.
type Token struct {
	ID           string `json:"token_id"`
	IntentionID  string `json:"intention_id"`
	BehaviorName string `json:"behavior_name"`
	ParamsHash   string `json:"params_hash"`
	Audience     string `json:"aud"`
	IssuedAt     string `json:"issued_at"`
	ExpiresAt    string `json:"expires_at"`
	Signature    string `json:"hmac_signature"`
}

// An Intention is what a token must have been minted for.
type Intention struct {
	ID           string // empty: whichever the token names
	BehaviorName string
	Parameters   *jsjson.Object
}

// A Gate mints and admits dispatch tokens.
type Gate struct {
	Secret string
	// Always asks every dispatch for a token, not only those that name an intention.
	Always bool
	// StateDir is the root's state folder, where used tokens are remembered.
	StateDir string
}

func (g Gate) hasSecret() bool { return strings.TrimSpace(g.Secret) != "" }

func (g Gate) sign(t Token) []byte {
	mac := hmac.New(sha256.New, []byte(g.Secret))
	mac.Write([]byte(strings.Join([]string{t.ID, t.IntentionID, t.BehaviorName, t.ParamsHash, t.Audience, t.IssuedAt, t.ExpiresAt}, ":")))
	return mac.Sum(nil)
}

// Mint signs a token for the intention.
func (g Gate) Mint(in Intention, now time.Time, lifetime time.Duration) (Token, error) {
	if !g.hasSecret() {
		return Token{}, fault.New(Code, "there is no secret to sign a token with").
			WithRemedy("Set PENTAD_HMAC_SECRET, or pentadHmacSecret in .behavior-mcp.json, to the server's secret.")
	}
	if in.ID == "" {
		in.ID = ulid.Make().String()
	}
	t := Token{
		ID: ulid.Make().String(), IntentionID: in.ID, BehaviorName: in.BehaviorName,
		ParamsHash: paramsHash(in.Parameters), Audience: audience,
		IssuedAt: now.UTC().Format(timeLayout), ExpiresAt: now.Add(lifetime).UTC().Format(timeLayout),
	}
	t.Signature = hex.EncodeToString(g.sign(t))
	return t, nil
}

// Check decides whether a dispatch may go ahead, without using the token up.
// t is nil when none was sent.
func (g Gate) Check(t *Token, in Intention, now time.Time) error {
	if t == nil {
		if g.hasSecret() && (g.Always || in.ID != "") {
			return fault.New(Code, "this project needs a dispatch_token to dispatch %q", in.BehaviorName).WithRemedy(tokenRemedy)
		}
		return nil
	}
	if !g.hasSecret() {
		return fault.New(Code, "a dispatch_token was sent, but the server has no secret to verify it with").
			WithRemedy("Set PENTAD_HMAC_SECRET in the server's environment, or send no token.")
	}
	if flaw := g.flaw(*t, in, now); flaw != "" {
		return refuseToken(flaw)
	}
	return nil
}

func refuseToken(flaw string) error {
	return fault.New(Code, "the dispatch_token is refused: %s", flaw).WithRemedy(tokenRemedy)
}

func (g Gate) flaw(t Token, in Intention, now time.Time) string {
	signature, badHex := hex.DecodeString(t.Signature)
	issued, badIssued := time.Parse(time.RFC3339, t.IssuedAt)
	expires, badExpires := time.Parse(time.RFC3339, t.ExpiresAt)
	now = now.Truncate(time.Millisecond)
	switch {
	case badHex != nil || !hmac.Equal(signature, g.sign(t)):
		return "its signature does not match"
	case t.Audience != audience:
		return fmt.Sprintf("its aud is %q, not %q", t.Audience, audience)
	case badIssued != nil || badExpires != nil:
		return "its issued_at or expires_at is not a timestamp"
	case now.Before(issued.Add(-clockSkew)):
		return "it is not good until " + t.IssuedAt
	case now.After(expires.Add(clockSkew)):
		return "it expired at " + t.ExpiresAt
	case in.ID != "" && in.ID != t.IntentionID:
		return fmt.Sprintf("it is for intention %q, not %q", t.IntentionID, in.ID)
	case in.BehaviorName != t.BehaviorName:
		return fmt.Sprintf("it is for behavior %q, not %q", t.BehaviorName, in.BehaviorName)
	case t.ParamsHash != paramsHash(in.Parameters):
		return "it was minted for other parameters"
	}
	return ""
}

// Use spends a token that passed Check, or refuses one spent before by any
// process. A nil token costs nothing.
func (g Gate) Use(t *Token, now time.Time) error {
	if t == nil {
		return nil
	}
	dir := filepath.Join(g.StateDir, usedDir)
	forgetExpired(dir, now)
	// Keyed by signature, which a sender cannot vary: the signing string has no
	// escapes, so text could be moved between token_id and intention_id.
	for _, key := range []string{string(g.sign(*t)), t.ID} {
		err := createOnce(filepath.Join(dir, sha256Hex([]byte(key))), t.ExpiresAt)
		if errors.Is(err, fs.ErrExist) {
			return refuseToken("it has been used")
		}
		if err != nil {
			return fault.New(Code, "cannot record the dispatch_token as used: %v", err).
				WithRemedy("Make room on the disk, or make the folder writable, and send a fresh token.")
		}
	}
	return nil
}

func createOnce(path, content string) error {
	if err := atomicfile.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Sync(), f.Close(), atomicfile.SyncDir(filepath.Dir(path)))
}

// forgetExpired is housekeeping: whatever it cannot read or remove stays used.
func forgetExpired(dir string, now time.Time) {
	swept := filepath.Join(dir, sweptFile)
	if info, err := os.Stat(swept); err == nil && now.Sub(info.ModTime()).Abs() < sweepInterval {
		return
	}
	_ = os.WriteFile(swept, nil, 0o600)
	_ = os.Chtimes(swept, now, now)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err != nil || now.Sub(info.ModTime()) < usedMargin {
			continue
		}
		text, _ := os.ReadFile(path)
		if expires, err := time.Parse(time.RFC3339, string(text)); err == nil && now.Sub(expires) > usedMargin {
			_ = os.Remove(path)
		}
	}
}
