package trace

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ethogram/ethogram/internal/lazy"
)

// ownWork lists the tools of Claude Code that hand no work to another agent. Any other may, except an MCP server's.
var ownWork = wordsOf(`Bash BashOutput KillBash KillShell PowerShell Monitor Read Write Edit MultiEdit NotebookEdit NotebookRead
	Glob Grep LS LSP WebFetch WebSearch ToolSearch TodoRead TodoWrite AskUserQuestion StructuredOutput Sleep
	EnterPlanMode ExitPlanMode exit_plan_mode EnterWorktree ExitWorktree SlashCommand ListAgents ReportFindings
	TaskCreate TaskGet TaskUpdate TaskList TaskOutput TaskStop AgentOutputTool CronCreate CronDelete CronList ScheduleWakeup
	ListMcpResourcesTool ReadMcpResourceTool ReadMcpResourceDirTool RefreshMcpTools PushNotification ReadNotifications`)

// A delegation ties the work that Claude Code handed to other agents to those agents' own records.
// A piece of work is known by the id of the call, the task or the workflow that started it.
type delegation struct {
	owed     [][2]string       // the work that needs records: its id, and the name of what started it
	agent    map[string]string // by the id of a piece of work, the thread (a subagent's conversation) that did it
	threads  map[string]words  // the calls of each thread that has answered
	reported map[string]int    // by the id of a piece of work or a thread, how many calls Claude Code says it made

	command  string              // what the person last typed, if that was a slash command
	forks    []string            // the commands that forked, which have no id
	prompts  map[string][]string // the calls that gave each prompt and have no thread yet
	threadOf map[string]string   // the thread of each line that does not name one, by the line's id
}

func newDelegation() *delegation {
	return &delegation{
		agent: map[string]string{}, threads: map[string]words{}, reported: map[string]int{},
		prompts: map[string][]string{}, threadOf: map[string]string{},
	}
}

func (d *delegation) tie(id, thread string) {
	if id != "" && thread != "" && id != thread {
		d.agent[id] = thread
	}
}

func (d *delegation) report(id string, calls *float64) {
	if calls != nil {
		d.reported[id] = int(*calls)
	}
}

// unnamedThread returns the thread of a line from Claude Code 1, which has no thread ids. A thread starts with its call's prompt.
func (d *delegation) unnamedThread(line object) string {
	id, prompt := line.Text("uuid"), line.Child("message").Text("content")
	d.threadOf[id] = cmp.Or(d.threadOf[line.Text("parentUuid")], id, "unnamed")
	if calls := d.prompts[prompt]; len(calls) > 0 && prompt != "" && d.threadOf[id] == id {
		d.tie(calls[len(calls)-1], id)
		d.prompts[prompt] = calls[:len(calls)-1]
	}
	return d.threadOf[id]
}

var (
	agentID      = lazy.Regexp(`(?m)^agentId: (\w+)`)
	notification = lazy.Regexp(`(?s)^<task-notification>\s*<task-id>(\w+)<.*\btool_uses(?:>|: )(\d+)`)
)

// notified reads the number of calls from the note that Claude Code writes when background work ends.
func (d *delegation) notified(said string) {
	if found := notification().FindStringSubmatch(said); found != nil {
		d.reported[found[1]], _ = strconv.Atoi(found[2]) // too many digits give the largest number
	}
}

// noteWork reads a message's line for calls that hand work over, and for results that say who took it.
func (d *delegation) noteWork(line object, thread string) {
	m, result := line.Child("message"), line.Child("toolUseResult", "tool_use_result")
	if line.Text("type") == "assistant" && d.threads[thread] == nil {
		d.threads[thread] = words{}
	}
	if d.notified(m.Text("content")); thread == "" && !line.Flag("isMeta") {
		if d.command = m.Text("content"); !strings.HasPrefix(d.command, "/") {
			d.command = ""
		}
	}
	for _, item := range m.List("content") {
		b := asObject(item)
		switch id, name, input := b.Text("id", "tool_use_id"), b.Text("name"), b.Child("input"); b.Text("type") {
		case "tool_use":
			if d.threads[thread] != nil {
				d.threads[thread][fmt.Sprint(id, valueOf(b, "input").Text())] = true
			}
			if !ownWork[name] && !strings.HasPrefix(name, "mcp__") {
				d.owed = append(d.owed, [2]string{id, name})
				d.prompts[input.Text("prompt")] = append(d.prompts[input.Text("prompt")], id)
				d.tie(id, input.Text("to")) // a message to an agent that is already there
			}
		case "tool_result":
			for _, part := range b.List("content") {
				if found := agentID().FindStringSubmatch(asObject(part).Text("text")); found != nil && d.agent[id] == "" {
					d.tie(id, found[1])
				}
			}
			d.tie(id, result.Text("agentId", "resumedAgentId", "runId"))
			d.report(id, result.Amount("totalToolUseCount"))
			// A skill that does not fork is only text for the agent itself, and a call that was not valid never began.
			if said := b.Text("content"); strings.HasPrefix(said, "Launching skill:") || strings.HasPrefix(said, "<tool_use_error>") {
				d.reported[id] = 0
			}
		}
	}
}

// task reads a system line, which may say that a task has started or how far it has come.
func (d *delegation) task(line object) {
	id := line.Text("task_id")
	d.report(id, line.Child("usage").Amount("tool_uses"))
	switch kind := line.Text("subtype"); {
	case kind == "task_started" && line.Text("task_type") != "local_bash":
		d.tie(line.Text("tool_use_id"), id)
		d.owed = append(d.owed, [2]string{cmp.Or(line.Text("tool_use_id"), id), cmp.Or(line.Text("task_type"), "a task")})
	case kind == "local_command" && d.command != "": // a slash command that got no message in reply has forked
		d.forks = append(d.forks, d.command)
	}
}

// missing names work that lacks its records, or returns "".
func (d *delegation) missing() string {
	unclaimed := maps.Clone(d.threads)
	delete(unclaimed, "")
	for _, work := range d.owed {
		id, made, said, known := work[0], 0, 0, false
		for _, name := range []string{id, d.agent[id]} {
			count, counted := d.reported[name]
			if delete(unclaimed, name); name != "" {
				made, said, known = max(made, len(d.threads[name])), max(said, count), known || counted || d.threads[name] != nil
			}
		}
		if !known || made < said {
			return work[1]
		}
	}
	if len(unclaimed) < len(d.forks) {
		return d.forks[0]
	}
	return ""
}

// readSubagents reads the files that Claude Code keeps beside a transcript.
func (c *claudeCodeReader) readSubagents() {
	if c.opts.Beside == nil || c.stream {
		return
	}
	var names []string
	for session, isMain := range c.sessions {
		if isMain {
			_ = fs.WalkDir(c.opts.Beside, path.Join(session, "subagents"), func(name string, _ fs.DirEntry, _ error) error {
				names = append(names, name)
				return nil // what cannot be found stays a gap
			})
		}
	}
	for _, thread := range c.agent { // older versions keep a subagent's file beside the session's
		names = append(names, "agent-"+thread+".jsonl")
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c.within(name, func() { c.fail(c.readSubagent(name)) })
	}
}

func (c *claudeCodeReader) readSubagent(name string) error {
	thread, ending, _ := strings.Cut(strings.TrimPrefix(path.Base(name), "agent-"), ".")
	isHarness := strings.HasPrefix(thread, "acompact-") || strings.HasPrefix(thread, "aprompt_suggestion-")
	if ending != "jsonl" && ending != "meta.json" || isHarness {
		return nil
	}
	file, err := c.opts.Beside.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := readText(file)
	if err != nil {
		return err
	}
	_, err = eachRecord(data, func(line object) error {
		switch {
		case ending == "meta.json":
			c.tie(line.Text("toolUseId"), thread)
		case thread == "journal": // a workflow's journal names its agents
			c.reported[path.Base(path.Dir(name))] = 0
			if id := line.Text("agentId"); id != "" {
				c.owed = append(c.owed, [2]string{id, "Workflow"})
			}
		default:
			line.Set("agentId", thread)
			c.read(line)
		}
		return c.err
	})
	return err
}
