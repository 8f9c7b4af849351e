package safety

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// published is the token that the original's minter gives for these inputs.
func published(t testing.TB) (Gate, Token, Intention, time.Time) {
	parameters := &jsjson.Object{}
	if err := parameters.UnmarshalJSON([]byte(`{"speed":1.5,"route":{"stops":["dock","mill"],"laps":2},"gain":0.1234567}`)); err != nil {
		t.Fatal(err)
	}
	token := Token{
		ID: "tok-0001", IntentionID: "int-0001", BehaviorName: "night_watch", Audience: "behavior-mcp",
		ParamsHash: "9dd94c299892306ba1e14b3f4e2ba734857f62484921a53d6de83fa3f8bec5a3",
		IssuedAt:   "2026-01-01T00:00:00.000Z", ExpiresAt: "2026-01-01T00:00:30.000Z",
		Signature: "6b886e2827c7403333ddd22abec54052c2cf4ebf48d34bea30c5f45468499551",
	}
	return Gate{Secret: "example-secret", Always: true, StateDir: t.TempDir()}, token,
		Intention{ID: "int-0001", BehaviorName: "night_watch", Parameters: parameters}, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
}

func TestThePublishedTokenIsGoodForItsWindow(t *testing.T) {
	gate, token, in, issued := published(t)
	for ms, want := range map[time.Duration]bool{-2001: false, -2000: true, 32000: true, 32001: false} {
		if err := gate.Check(&token, in, issued.Add(ms*time.Millisecond)); (err == nil) != want {
			t.Errorf("%d ms after it was issued: %v, want accepted %v", ms, err, want)
		}
	}
	token.Signature = strings.ToUpper(token.Signature)
	if err := gate.Check(&token, in, issued); err != nil {
		t.Errorf("with an upper-case signature: %v", err)
	}
}

func TestTokensThatAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Gate, *Token, *Intention){
		"no secret":        func(g *Gate, _ *Token, _ *Intention) { g.Secret = "  " },
		"signature":        func(_ *Gate, t *Token, _ *Intention) { t.ExpiresAt = "2027-01-01T00:00:30.000Z" },
		"for intention":    func(_ *Gate, _ *Token, in *Intention) { in.ID = "int-0002" },
		"for behavior":     func(_ *Gate, _ *Token, in *Intention) { in.BehaviorName = "day_watch" },
		"other parameters": func(_ *Gate, _ *Token, in *Intention) { in.Parameters = nil },
	} {
		gate, token, in, now := published(t)
		spoil(&gate, &token, &in)
		if err := gate.Check(&token, in, now); !fault.Is(err, Code) || !strings.Contains(err.Error(), want) {
			t.Errorf("Check() = %v, want a refusal with %q", err, want)
		}
	}
}

func TestATokenIsSpentOnceEvenInARace(t *testing.T) {
	gate, token, _, now := published(t)
	var spent atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if gate.Use(&token, now) == nil {
				spent.Add(1)
			}
		})
	}
	racers.Wait()
	if spent.Load() != 1 {
		t.Errorf("spent %d times, want once", spent.Load())
	}
}

func TestMovingAColonDoesNotRenewAToken(t *testing.T) {
	gate, _, in, now := published(t)
	in.ID = "a:b"
	token, _ := gate.Mint(in, now, time.Minute)
	moved := token
	moved.ID, moved.IntentionID, in.ID = token.ID+":a", "b", ""
	if err := gate.Use(&token, now); err != nil || gate.Check(&moved, in, now) != nil {
		t.Fatalf("Use() = %v, or the two do not share a signature", err)
	}
	if gate.Use(&moved, now) == nil {
		t.Error("the same signature was spent twice")
	}
}

func TestCanonicalJSON(t *testing.T) {
	for text, want := range map[string]string{
		`[1.0000005,-1.0000005,-0,1e2,0.1234567,0.000001]`: `[1.000001,-1,0,100,0.123457,0.000001]`,
		`[1e-7,1e15,999999999999999]`:                      `[NaN,NaN,999999999999999]`,
		`{"\uff5e":1,"😀":2,"10":3,"2":"<\n"}`:              `{"10":3,"2":"<\n","😀":2,"～":1}`,
	} {
		value, err := jsjson.Parse([]byte(text))
		if got := string(appendCanonical(nil, value)); err != nil || got != want {
			t.Errorf("canonical(%s) = %s, %v, want %s", text, got, err, want)
		}
	}
	if got := paramsHash(nil); got != "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a" {
		t.Errorf("the hash of no parameters is %s", got)
	}
}

func FuzzCanonicalJSONIgnoresKeyOrder(f *testing.F) {
	f.Add(`{"b":1.0000005,"a":[null,true,"x"],"😀":{"z":1e400}}`)
	f.Fuzz(func(t *testing.T, text string) {
		given := &jsjson.Object{}
		if given.UnmarshalJSON([]byte(text)) != nil {
			return
		}
		reversed := &jsjson.Object{}
		for _, key := range slices.Backward(given.Keys()) {
			value, _ := given.Get(key)
			reversed.Set(key, value)
		}
		canonical := appendCanonical(nil, given)
		if paramsHash(given) != paramsHash(reversed) || !json.Valid(canonical) && !strings.Contains(string(canonical), "NaN") {
			t.Errorf("%s gives %s, and in reverse %s", text, canonical, appendCanonical(nil, reversed))
		}
	})
}

func FuzzOnlyTheSignedTokenPasses(f *testing.F) {
	gate, signed, in, now := published(f)
	seed, _ := json.Marshal(signed)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var token Token
		if json.Unmarshal(data, &token) != nil || gate.Check(&token, in, now) != nil {
			return
		}
		if token.Signature = strings.ToLower(token.Signature); token != signed {
			t.Errorf("accepted %+v", token)
		}
	})
}

func TestExpiredTokensAreForgottenInTime(t *testing.T) {
	gate, start := Gate{Secret: "s", StateDir: t.TempDir()}, time.Now()
	for i, step := range []struct {
		after time.Duration
		files int // two for each token, and from the second on, one for the sweep
	}{{0, 2}, {usedMargin - time.Minute, 5}, {usedMargin + 2*time.Minute, 7}, {usedMargin + sweepInterval, 7}} {
		now := start.Add(step.after)
		token, _ := gate.Mint(Intention{}, now, time.Second)
		err := gate.Use(&token, now)
		if files, _ := os.ReadDir(filepath.Join(gate.StateDir, usedDir)); err != nil || len(files) != step.files {
			t.Errorf("use %d = %v with %d files, want %d", i, err, len(files), step.files)
		}
	}
}
