package recording

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/modeltap/wire"
	"github.com/ethogram/ethogram/internal/testkit"
)

func sample() *File {
	take := &Take{Dates: []string{"2026-01-02"}, Ms: 1200}
	add := func(x Exchange, messages, answer string) {
		x.API, x.Endpoint, x.Answer = "openai", "POST /chat/completions", wire.Parse([]byte(answer))
		x.Request = Mask{}.Request(wire.Parse([]byte(`{"model":"m","tools":[{"name":"a"}],"messages":[`+messages+`]}`)), "")
		take.Add(&x)
	}
	add(Exchange{Said: []string{"Hello."}, Status: 200}, `"one"`, `{"n":1.0}`)
	add(Exchange{Status: 200, End: Cut}, `"one","two"`, "event: e\ndata: {\"n\":2}\n\ndata: [DONE]\n\n")
	add(Exchange{Status: 502, MediaType: "text/html", FromUser: true}, `"one","two"`, "<p>Down</p>")
	add(Exchange{Status: 200, MediaType: "audio/wav"}, `"other"`, "\xff\x00")
	add(Exchange{End: Abandoned}, `"one","two","three"`, "")
	return &File{Story: "s", Takes: []*Take{take}}
}

// The golden file is version 1 of the format, which every later release must open.
func TestARecordingSaysEachThingOnceAndReadsBackWhole(t *testing.T) {
	want := sample()
	testkit.Golden(t, "testdata/version-1.json", string(want.Encode()))
	saved := "\uFEFF" + strings.ReplaceAll(testkit.Read(t, "testdata/version-1.json"), "\n", "\r\n")
	got, err := Parse([]byte(saved), "file")
	if err != nil {
		t.Fatal(err)
	}
	for i, x := range want.Takes[0].Exchanges {
		read := got.Takes[0].Exchanges[i]
		show := func(x *Exchange) string {
			return fmt.Sprint(x.Said, x.FromUser, x.Status, x.MediaType, x.End, string(x.Answer.Bytes()))
		}
		if !equal(x.Request, read.Request) || show(x) != show(read) {
			t.Errorf("exchange %d = %+v, want %+v", i, read, x)
		}
	}
}

func TestADamagedRecordingSaysWhereAndWhatToDo(t *testing.T) {
	whole := string(sample().Encode())
	for _, c := range []struct{ old, new, want string }{
		{`  "story": "s",`, "<<<<<<< HEAD\n  \"story\": \"s\",\n=======\n>>>>>>> other", "file:3: a merge left"},
		{whole[200:], "", "not valid JSON"},
		{`"ethogramRecording": 1`, `"ethogramRecording": 2`, "Upgrade Ethogram"},
		{`"status": 502`, `"status": 99`, "takes[0].exchanges[2].status"},
		{`"after": 1`, `"after": 2`, "earlier exchange"},
		{`"messages":1`, `"messages":5`, `that much of "messages"`},
	} {
		_, err := Parse([]byte(strings.Replace(whole, c.old, c.new, 1)), "file")
		if !fault.Is(err, story.CodeInvalidRecording) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: %v", c.new, err)
		}
	}
}

func TestEveryStoryHasAFileOfItsOwnInTheFolder(t *testing.T) {
	if got := Path("refund-1.b"); got != "recordings/refund-1.b.recording.json" {
		t.Error(got)
	}
	seen := map[string]bool{}
	for _, id := range []string{"a", "A", "../a", "a/", "a[x]", "nul", "返金", "退款",
		strings.Repeat("a", 199), strings.Repeat("a", 200)} {
		name := strings.ToLower(strings.TrimPrefix(Path(id), Folder+"/"))
		if seen[name] || strings.ContainsAny(name, `/\[`) || len(name) > 120 || strings.HasPrefix(name, "nul.") {
			t.Errorf("%q is in %s", id, name)
		}
		seen[name] = true
	}
}

func TestAShortPathIsHiddenOnlyWhereItStandsAlone(t *testing.T) {
	got := Mask{}.WithFolder("root", "/app").Hide(`/app/a /apple /usr/app my-app "x\n/app"`)
	if got != `{{ethogram:root}}/a /apple /usr/app my-app "x\n{{ethogram:root}}"` {
		t.Error(got)
	}
}
