package bench

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/testkit"
)

// BenchmarkMutate times the whole command, on a report of 100 Stories with five rules and a run of nine calls each.
func BenchmarkMutate(b *testing.B) {
	var said, stories strings.Builder
	said.WriteString(`{"role": "user", "content": "Refund orders A-100, A-101 and A-102."}` + "\n")
	for i := range 9 {
		arguments, _ := json.Marshal(fmt.Sprintf(`{"order": "A-10%d", "amount": 25, "note": "damaged"}`, i/3))
		fmt.Fprintf(&said, `{"role": "assistant", "tool_calls": [{"id": "%d", "function": {"name": %q, "arguments": %s}}]}`+"\n",
			i, []string{"lookup", "approve", "refund"}[i%3], arguments)
		fmt.Fprintf(&said, `{"role": "tool", "tool_call_id": "%d", "content": "{\"ok\": true, \"total\": 25}"}`+"\n", i)
	}
	for i := range 100 {
		fmt.Fprintf(&stories, `---
id: s%d
agent: clerk
when: Refund.
then:
  - {kind: tool-called, tool: refund, min: 3, max: 3}
  - {kind: tool-requires, tool: refund, after: {tool: approve, result: {ok: true}}, same: {order: args.order}}
  - {kind: tool-order, calls: [lookup, approve, refund]}
  - {kind: tool-not-called, tool: refund, argsMatch: {amount: '\d{4}'}}
  - {kind: args-from, tool: refund, paths: [order], from: [user]}
`, i)
	}
	dir := testkit.Write(b, b.TempDir(), map[string]string{
		"ethogram.yaml":        "agents: [{id: clerk, command: [cat, said.jsonl], trace: stdout}]",
		"said.jsonl":           said.String() + `{"role": "assistant", "content": "Done."}`,
		"stories/a.story.yaml": stories.String(),
	})
	storyRun(b, dir, "--report", "json=report.json")()
	var result struct{ Mutants int }
	took := medians(5, func() {
		if err := json.Unmarshal([]byte(succeed(b, testkit.Command(b, dir, "story", "mutate", "--from", "report.json", "--json"))), &result); err != nil {
			b.Fatal(err)
		}
	})[0]
	row(result.Mutants >= 10_000 && took < 2*time.Second, "10,000 mutants in under 2 s", "%d mutants in %s", result.Mutants, ms(took))
}
