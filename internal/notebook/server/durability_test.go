package server_test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/testkit"
)

// A process is a server on stdio with the least client that will do, so that these
// tests spend their time in the server.
type process struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.Writer

	mu      sync.Mutex
	waiting map[int]chan map[string]any // nil once the server is gone
	calls   int
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &process{t: t, cmd: cmd, in: in, waiting: map[int]chan map[string]any{}}
	go p.listen(out)
	t.Cleanup(p.kill)
	return p
}

func startOn(t *testing.T, dir string) *process {
	cmd := testkit.PlainCommand(t, dir, "notebook", "serve", "--stdio", "--dir", dir)
	cmd.Env = append(cmd.Env, "GOGC=800", "GOMAXPROCS=1") // hundreds of these run, mostly waiting for the disk
	return start(t, cmd)
}

func (p *process) listen(out io.Reader) {
	for replies := json.NewDecoder(bufio.NewReader(out)); ; {
		var reply struct {
			ID     int
			Result struct{ Content []struct{ Text string } }
		}
		err := replies.Decode(&reply)
		p.mu.Lock()
		if err != nil {
			for _, waiter := range p.waiting {
				close(waiter)
			}
			p.waiting = nil
			p.mu.Unlock()
			return
		}
		result := map[string]any{}
		if len(reply.Result.Content) == 0 || json.Unmarshal([]byte(reply.Result.Content[0].Text), &result) != nil {
			result["error"] = fmt.Sprint(reply)
		}
		p.waiting[reply.ID] <- result
		delete(p.waiting, reply.ID)
		p.mu.Unlock()
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_, _ = p.cmd.Process.Wait()
}

// call returns the tool's result, or nil if the server died first.
func (p *process) call(tool, format string, args ...any) map[string]any {
	waiter := make(chan map[string]any, 1)
	p.mu.Lock()
	if p.waiting == nil {
		p.mu.Unlock()
		return nil
	}
	p.calls++
	id := p.calls
	p.waiting[id] = waiter
	p.mu.Unlock()
	_, _ = io.WriteString(p.in, toolCall(id, tool, fmt.Sprintf(format, args...))+"\n")
	return <-waiter
}

// acknowledged makes a call that must not be refused, and reports whether it was answered.
func (p *process) acknowledged(tool, format string, args ...any) bool {
	result := p.call(tool, format, args...)
	if result["error"] != nil {
		p.t.Errorf("%s: %v", tool, result)
	}
	return result != nil
}

const (
	newProposal   = `{"frontmatter": {"id": %q, "title": "t", "proposal_kind": "orphan", "proposed_by": "curate", "proposed_at": "2026-03-01"}, "body": "whole"}`
	newExperiment = `{"proposal_id": "shared", "input": %q, "result": "whole"}`
	newGap        = `{"query": %q, "why": "whole"}`
)

// records reads the folder with no server, fails the test if a file is torn, and
// returns every record by the name it was written with.
func records(t *testing.T, dir string) map[string]notebook.Document {
	found := map[string]notebook.Document{}
	files, _ := filepath.Glob(filepath.Join(dir, "[pe]*", "*", "*")) // below proposals and experiments
	for _, file := range files {
		text := testkit.Read(t, file)
		doc, err := notebook.Parse([]byte(text))
		if err != nil || doc.Body+doc.Text("result") != "whole" || !strings.HasSuffix(file, ".md") {
			t.Errorf("%s is torn or stray (%v): %q", file, err, text)
		}
		found[doc.Text("id")+doc.Text("input")] = doc
	}
	text := testkit.Read(t, dir, "gaps.md")
	gaps, err := notebook.ParseGaps([]byte(text))
	if err != nil || !strings.HasPrefix(text, "Prose\n") {
		t.Fatalf("gaps.md lost its prose (%v)", err)
	}
	for _, gap := range gaps.Gaps() {
		if found[gap.Query] = (notebook.Document{}); gap.Why == nil || *gap.Why != "whole" {
			t.Errorf("the gap %s is torn", gap.ID)
		}
	}
	return found
}

func TestF4FourProcessesWriteTwoThousandRecordsAndAllAreThere(t *testing.T) {
	t.Parallel()
	const processes, clients, total = 4, 8, 2000
	dir := testkit.Write(t, t.TempDir(), map[string]string{"gaps.md": "Prose\n"})
	var group sync.WaitGroup
	var servers []*process
	winners := make(chan bool, processes*clients)
	for range processes {
		servers = append(servers, startOn(t, dir))
	}
	for client := range processes * clients {
		group.Go(func() {
			p := servers[client%processes]
			if p.call("write_proposal", newProposal, "contested")["error"] == nil {
				winners <- true
			}
			for n := client; n < total; n += processes * clients {
				write := [][2]string{{"add_gap", newGap}, {"write_proposal", newProposal}, {"write_experiment", newExperiment}}[min(n%5, 1+n%2)]
				if !p.acknowledged(write[0], write[1], fmt.Sprint("r", n)) {
					t.Error("a server died")
					return
				}
			}
		})
	}
	group.Wait()

	found := records(t, dir)
	for n := range total {
		if _, ok := found[fmt.Sprint("r", n)]; !ok {
			t.Errorf("record %d was acknowledged and lost", n)
		}
	}
	if len(winners) != 1 || len(found) != total+1 {
		t.Errorf("%d clients created the same id, and the folder has %d records", len(winners), len(found))
	}
	for i, p := range servers {
		listed := 0.0
		for _, tool := range []string{"list_proposals", "list_experiments", "list_gaps"} {
			listed += p.call(tool, "{}")["count"].(float64)
		}
		if listed != total+1 {
			t.Errorf("server %d lists %v records", i, listed)
		}
	}
}

func TestOfEightProcessesThatRaceForAClaimExactlyOneWins(t *testing.T) {
	t.Parallel()
	const processes, rounds = 8, 100
	const claim = `{"id": "prize", "owner": "agent%d", "action": %q}`
	dir := t.TempDir()
	var servers []*process
	for range processes {
		servers = append(servers, startOn(t, dir))
	}
	servers[0].acknowledged("write_proposal", newProposal, "prize")
	for round := range rounds {
		var group sync.WaitGroup
		results := make([]map[string]any, processes)
		for i, p := range servers {
			group.Go(func() { results[i] = p.call("claim_proposal", claim, i, "take") })
		}
		group.Wait()
		winner := slices.IndexFunc(results, func(result map[string]any) bool { return result["claimed"] == true })
		for i, result := range results {
			if result["owner"] != fmt.Sprint("agent", winner) || (i != winner && result["error"] != "already_claimed") {
				t.Fatalf("round %d: %v", round, results)
			}
		}
		servers[round%processes].acknowledged("claim_proposal", claim, winner, "release")
	}
}

var killCount = flag.Int("kills", 72, "how many servers TestKillsLoseNothing kills")

func TestKillsLoseNothing(t *testing.T) {
	t.Parallel()
	kills := *killCount
	dir := testkit.Write(t, t.TempDir(), map[string]string{"gaps.md": "Prose\n"})
	random := rand.New(rand.NewPCG(1, 2))
	acknowledged, superseded := map[string]bool{}, map[string]string{}
	done := map[int]int{} // by round: how many of its steps were acknowledged
	interrupted, older, newer := 0, "", ""
	runTime := func(round int) string { return fmt.Sprint(1_800_000_000 + round) }
	link := func(p *process, id, key string) any {
		return testkit.At(p.call("read_proposal", `{"id": %q}`, id), "frontmatter."+key)
	}

	for round := range kills {
		if _, err := os.Stat(filepath.Join(dir, ".ethogram", "work", "links.json")); err == nil {
			interrupted++
		}
		p := startOn(t, dir)
		if forward, back := link(p, older, "superseded_by"), link(p, newer, "supersedes"); (forward == nil) != (back == nil) {
			t.Fatalf("after kill %d a reader sees half a supersession: %v and %v", round, forward, back)
		}
		older, newer = fmt.Sprint("old", round), fmt.Sprint("new", round)
		at := runTime(round)
		steps := [][3]string{
			{"write_proposal", newProposal, older}, {"write_proposal", newProposal, newer},
			{"supersede_proposal", `{"new_id": "` + newer + `", "old_id": %q}`, older},
			{"add_gap", newGap, fmt.Sprint("gap", round)},
			{"write_experiment", `{"run_timestamp": "` + at + `", ` + newExperiment[1:], fmt.Sprint("run", round)},
			{"retract_experiment", `{"proposal_id": "shared", "run_timestamp": "` + at + `", "reason": %q}`, fmt.Sprint("run", round)},
			{"claim_proposal", `{"owner": "whole", "id": %q}`, older}, {"claim_proposal", `{"owner": "whole", "id": %q}`, newer},
			{"claim_proposal", `{"owner": "whole", "action": "renew", "id": %q}`, newer},
			{"claim_proposal", `{"owner": "whole", "action": "release", "id": %q}`, older},
		}
		// The kill comes a random part of the last step's duration into each step in turn,
		// so that it lands inside writes on a fast disk and on a slow one.
		fatal, share, took := []int{0, 1, 2, 2, 2, 3, 4, 5, 5, 6, 8, 9}[round%12], 2*random.Float64(), time.Millisecond
		var killer sync.WaitGroup
		for i, step := range steps {
			if delay := time.Duration(share * float64(took)); i == fatal {
				killer.Go(func() { time.Sleep(delay); p.kill() })
			}
			began := time.Now()
			if !p.acknowledged(step[0], step[1], step[2]) {
				break
			}
			done[round]++
			if took, acknowledged[step[2]] = time.Since(began), true; step[0] == "supersede_proposal" {
				superseded[older] = newer
			}
		}
		killer.Wait()
	}
	last := startOn(t, dir)
	last.acknowledged("remove_gap", `{"gap_id": "none"}`)
	for round, steps := range done {
		owner := func(id string) any {
			return testkit.At(last.call("read_proposal", `{"id": "%s%d"}`, id, round), "claim.owner")
		}
		run := last.call("read_experiment", `{"proposal_id": "shared", "run_timestamp": %q}`, runTime(round))
		if reason := testkit.At(run, "retraction.reason"); reason != fmt.Sprint("run", round) && (reason != nil || steps > 5) {
			t.Errorf("round %d: the retraction is lost or torn: %v", round, run)
		}
		// A step that was cut short may or may not have happened, so with nine done the release is open.
		if older, newer := owner("old"), owner("new"); (steps > 6 && steps < 9 && older == nil) || (steps > 7 && newer == nil) ||
			(steps > 9 && older != nil) {
			t.Errorf("round %d: after %d steps the owners are %v and %v", round, steps, older, newer)
		}
	}

	found := records(t, dir)
	for name := range acknowledged {
		if _, ok := found[name]; !ok {
			t.Errorf("%s was acknowledged and lost", name)
		}
	}
	for round := range kills {
		older, newer := fmt.Sprint("old", round), fmt.Sprint("new", round)
		links := found[older].Text("superseded_by") + " " + found[newer].Text("supersedes")
		if links != newer+" "+older && (links != " " || superseded[older] != "") {
			t.Errorf("the links between %s and %s are %q", older, newer, links)
		}
	}
	if left := slices.Sorted(maps.Keys(contents(t, filepath.Join(dir, ".ethogram", "work")))); !slices.Equal(left, []string{".", ".gitignore", "lock"}) {
		t.Errorf("the work directory holds %v", left)
	}
	if doctor := testkit.Run(t, testkit.PlainCommand(t, dir, "notebook", "doctor", "--dir", dir)); doctor.Code != 0 {
		t.Errorf("doctor fails:\n%s", doctor.Stdout)
	}
	t.Logf("%d records were acknowledged; %d kills came in the middle of a supersession", len(acknowledged), interrupted)
}

// A limit on file size makes real writes fail part-way, in the notebook and in its index, as a full disk does.
func TestAWriteThatRunsOutOfSpaceLeavesTheOldFileWhole(t *testing.T) {
	shell, err := exec.LookPath("sh")
	testkit.Need(t, "a POSIX shell", err)
	dir := testkit.Write(t, t.TempDir(), map[string]string{"gaps.md": "Prose\n"})
	cmd := testkit.Command(t, dir)
	cmd.Path, cmd.Args = shell, []string{"sh", "-c", "ulimit -f 16 && exec ethogram notebook serve --stdio --dir ."}
	p := start(t, cmd)

	p.acknowledged("add_gap", newGap, "small")
	result := p.call("add_gap", newGap, strings.Repeat("large ", 10_000))
	if message := fmt.Sprint(result["message"]); result["error"] != "tool_error" || strings.Contains(message, dir) {
		t.Errorf("got %v, want a tool_error without the folder's path", result)
	}
	if found, listed := records(t, dir), p.call("list_gaps", "{}")["count"]; len(found) != 1 || listed != 1.0 {
		t.Errorf("the folder has %d gaps and the server lists %v, want 1", len(found), listed)
	}
}
