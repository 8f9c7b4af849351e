package server

import (
	"cmp"
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// prompts read no state. In a text, {name} stands for that argument.
var prompts = []struct {
	mcp.Prompt
	text string
}{
	{mcp.Prompt{Name: "behavior-design", Description: "Draft, try and register a tree for a goal.", Arguments: []*mcp.PromptArgument{
		{Name: "goal", Description: "What the tree is to achieve.", Required: true},
		{Name: "environment", Description: "The page or world that it acts in."},
	}}, `Design a behavior tree.
Goal: {goal}
Environment: {environment}

1. Read manage_behaviors action catalog with brief: true, and use only what it lists. Look up what you use by name.
2. Put the most urgent branch first in a selector. Give steps that must each happen once a sequence with memory, and end with finish when the goal is met.
3. Try it with action simulate, with frames for the usual case and for each thing that can go wrong.
4. Register it, and heed the warnings.`},

	{mcp.Prompt{Name: "debug-stuck", Description: "Find out why an execution makes no progress.", Arguments: []*mcp.PromptArgument{
		{Name: "execution_id", Description: "The execution.", Required: true},
	}}, `Execution {execution_id} makes no progress. Find out why.

1. Call get_status action tree_state: which leaf is running, and what do missing_keys, node_errors, sensor_errors and semantic_requests say?
2. Compare its blackboard with what the conditions expect. If it has a page, look at actions screenshot and page.
3. Read its last ticks with replay_recording action get.
4. Name the cause. Then set the missing value, swap in a corrected tree, or use abort_behavior action unstick or abort.`},

	{mcp.Prompt{Name: "optimize-behavior", Description: "Improve a tree from its measurements.", Arguments: []*mcp.PromptArgument{
		{Name: "behavior_name", Description: "The behavior.", Required: true},
	}}, `Improve the behavior {behavior_name}.

1. Read it with manage_behaviors action get, and its measurements with get_metrics actions aggregate and history.
2. Reorder branches so that cheap and likely conditions come first, without moving anything ahead of a branch that keeps it safe.
3. Register the new version. Replay a past execution against it with replay_recording action replay, and account for any divergence.
4. After running it, set the versions side by side with get_metrics action compare.`},

	{mcp.Prompt{Name: "trigger-design", Description: "Add an emergency interrupt.", Arguments: []*mcp.PromptArgument{
		{Name: "behavior_name", Description: "The behavior to run in the emergency.", Required: true},
		{Name: "emergency_condition", Description: "What counts as the emergency.", Required: true},
	}}, `Make the behavior {behavior_name} take over in this emergency: {emergency_condition}

1. Choose a condition_type from manage_behaviors action catalog; expr can test any blackboard values.
2. Register it with register_trigger, at a priority of 0.9 or more. Set while if the behavior should loop until the emergency is over, and a cooldown_ms that lets the interrupted tree make progress.
3. Check with manage_behaviors action simulate, which applies the project's triggers, that it fires when it should and only then.`},
}

func addPrompts(s *mcp.Server) {
	for _, p := range prompts {
		s.AddPrompt(&p.Prompt, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			var pairs []string
			for _, argument := range p.Arguments {
				value := req.Params.Arguments[argument.Name]
				if value == "" && argument.Required {
					return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the prompt " + p.Name + " needs the argument " + argument.Name}
				}
				pairs = append(pairs, "{"+argument.Name+"}", cmp.Or(value, "not stated"))
			}
			text := strings.NewReplacer(pairs...).Replace(p.text)
			return &mcp.GetPromptResult{
				Description: p.Description,
				Messages:    []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}},
			}, nil
		})
	}
}
