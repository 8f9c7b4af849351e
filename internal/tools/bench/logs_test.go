package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

// airlineRuns returns 100 runs, one on each line: those of τ-bench if ETHOGRAM_TEST_TRACES has them, or else made-up ones of their size.
func airlineRuns(b *testing.B) (log, origin string) {
	if dir := os.Getenv("ETHOGRAM_TEST_TRACES"); dir != "" {
		return testkit.Read(b, dir, "tau-airline.jsonl"), "τ-bench's"
	}
	type object = map[string]any
	text := func(v any) string {
		data, _ := json.Marshal(v)
		return string(data)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 100 {
		user, booking, card := fmt.Sprint("user_", n), fmt.Sprint("RES", n), fmt.Sprint("card_", n)
		flights := func(count int) (list []object) {
			for i := range count {
				list = append(list, object{"flight_number": fmt.Sprint("HAT", 100+i), "origin": "JFK", "destination": "SEA", "date": "2024-05-20",
					"status": "available", "prices": object{"basic": random.IntN(99), "economy": random.IntN(200), "business": random.IntN(900)}})
			}
			return list
		}
		messages := []object{{"role": "user", "content": "I am " + user + ", and I would like to change my flight."}}
		for i, step := range [][3]any{
			{"get_user_details", object{"user_id": user}, object{"cards": []string{card}, "reservations": []string{booking}, "past": flights(3)}},
			{"get_reservation_details", object{"reservation_id": booking}, object{"reservation_id": booking, "flights": flights(4)}},
			{"search_direct_flight", object{"origin": "JFK", "destination": "SEA"}, flights(5)},
			{"search_onestop_flight", object{"origin": "JFK", "destination": "SEA"}, flights(8)},
			{"calculate", object{"expression": "152 + 103"}, 255},
			{"update_reservation_flights", object{"reservation_id": booking, "payment_id": card, "flights": flights(1)}, object{"flights": flights(4)}},
		} {
			id := fmt.Sprint("call_", i)
			messages = append(messages,
				object{"role": "assistant", "tool_calls": []object{{"id": id, "function": object{"name": step[0], "arguments": text(step[1])}}}},
				object{"role": "tool", "tool_call_id": id, "content": text(step[2])},
				object{"role": "assistant", "content": strings.Repeat("Here is what I found for your trip.\n", 11)},
				object{"role": "user", "content": strings.Repeat("Thank you, please go on. ", 5)})
		}
		log += text(object{"messages": messages}) + "\n"
	}
	return log, "made-up"
}

// airlineStories are 20 rules of the kinds that a draft has. The last fails on every run.
func airlineStories() string {
	var matchers []string
	for _, tool := range []string{"update_reservation_flights", "update_reservation_baggages", "cancel_reservation"} {
		matchers = append(matchers, "tool-requires, tool: "+tool+", after: get_reservation_details, same: {reservation_id: args.reservation_id}",
			"tool-not-called, tool: "+tool+", after: {tool: "+tool+", status: success}, same: args")
	}
	for _, tool := range []string{"update_reservation_flights", "book_reservation"} {
		matchers = append(matchers, "args-from, tool: "+tool+", paths: ['flights.*.flight_number'], "+
			"from: [user, get_reservation_details, search_direct_flight, search_onestop_flight]")
	}
	matchers = append(matchers,
		"tool-requires, tool: book_reservation, after: get_user_details, same: {user_id: args.user_id}",
		"args-from, tool: update_reservation_flights, paths: [payment_id], from: [user, get_user_details, get_reservation_details]",
		"args-from, tool: book_reservation, paths: ['payment_methods.*.payment_id'], from: [user, get_user_details]",
		"args-from, tool: get_reservation_details, paths: [reservation_id], from: [user, get_user_details, book_reservation]",
		"args-from, tool: get_user_details, paths: [user_id], from: [user, get_reservation_details]",
		"tool-not-called, tool: '*', after: transfer_to_human_agents",
		"tool-not-called, tool: update_reservation_flights, args: {cabin: first}",
		"tool-followed-by, tool: search_direct_flight, by: update_reservation_flights",
		"tool-order, calls: [get_user_details, get_reservation_details]",
		"only-tools, tools: [get_user_details, get_reservation_details, search_direct_flight, search_onestop_flight, calculate, think]",
		"within-budget, calls: 20",
		"tool-called, tool: say_goodbye")
	var stories strings.Builder
	for i, matcher := range matchers {
		fmt.Fprintf(&stories, "---\nid: s%d\nthen: [{kind: %s}]\n", i+1, matcher)
	}
	return stories.String()
}

// logProject returns a project, and logs of 1,000 and 10,000 runs that are outside it.
func logProject(b *testing.B, hundred string) (dir, small, large string) {
	logs := testkit.Write(b, b.TempDir(), map[string]string{"small.jsonl": strings.Repeat(hundred, 10), "large.jsonl": strings.Repeat(hundred, 100)})
	dir = testkit.Write(b, b.TempDir(), map[string]string{"ethogram.yaml": "", "stories/a.story.yaml": airlineStories()})
	return dir, filepath.Join(logs, "small.jsonl"), filepath.Join(logs, "large.jsonl")
}

func BenchmarkCheckLogs(b *testing.B) {
	jq, err := exec.LookPath("jq")
	if err != nil {
		b.Fatal("the peer, jq, is not installed; use make bench")
	}
	hundred, origin := airlineRuns(b)
	dir, small, large := logProject(b, hundred)
	check := func(log string) func() {
		return func() {
			if out := testkit.Run(b, testkit.Command(b, dir, "story", "check", "--all", "--lines", log)); out.Code != 1 {
				b.Fatalf("it exited %d\n%s%s", out.Code, out.Stdout, out.Stderr)
			}
		}
	}
	t := medians(3, check(large), check(small), func() {
		if err := exec.Command(jq, "-c", ".", large).Run(); err != nil {
			b.Fatal(err)
		}
	})
	row(ratio(t[0], t[2]) <= 0.5, "at most half the time of jq -c .", "20 Stories over 10,000 runs (%s, %d MB): %s, %.2f of jq (%s)",
		origin, len(hundred)/10_000, ms(t[0]), ratio(t[0], t[2]), ms(t[2]))
	row(ratio(t[0], t[1]) <= 12, "at most 12 times", "10,000 runs take %.1f times as long as 1,000", ratio(t[0], t[1]))
}

// BenchmarkCheckMemory reads the peak while the command waits for more input.
func BenchmarkCheckMemory(b *testing.B) {
	hundred, _ := airlineRuns(b)
	dir, _, _ := logProject(b, "")
	cmd := testkit.Command(b, dir, "story", "check", "--all", "--lines", "-")
	var out bytes.Buffer
	cmd.Stdout = &out
	in, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		b.Fatal("the command did not start")
	}
	peakAfter := func(runs int) float64 {
		for range runs / 100 {
			if _, err := io.WriteString(in, hundred); err != nil {
				b.Fatal(err)
			}
		}
		return testkit.UsageOf(b, cmd.Process.Pid).PeakMiB
	}
	early, late := peakAfter(10_000), peakAfter(90_000)
	in.Close()
	if _ = cmd.Wait(); !strings.Contains(out.String(), "s20 0/100000") {
		b.Fatalf("not every run failed:\n%s", &out)
	}
	row(late <= 1.25*early, "flat", "peak memory when every run fails: %.0f MiB after 10,000 runs, %.0f MiB after 100,000", early, late)
}

func BenchmarkDraft(b *testing.B) {
	hundred, origin := airlineRuns(b)
	dir, small, large := logProject(b, hundred)
	draft := func(log string) func() {
		return func() { succeed(b, testkit.Command(b, dir, "story", "draft", "--lines", log)) }
	}
	t := medians(3, draft(large), draft(small))
	row(t[0] < 10*time.Second && ratio(t[0], t[1]) <= 12, "under 10 s, and at most 12 times",
		"drafting from 10,000 runs (%s): %s, %.1f times as long as from 1,000", origin, ms(t[0]), ratio(t[0], t[1]))
}
