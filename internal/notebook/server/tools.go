// Package server offers a notebook over MCP, on HTTP or stdio.
package server

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/bound"
	"github.com/ethogram/ethogram/internal/notebook"
	"github.com/ethogram/ethogram/internal/notebook/store"
	"github.com/ethogram/ethogram/internal/registry"
)

// serverName is the original's, since clients may check it.
const serverName = "ebony-enriching"

// maxResultBytes holds the largest record even if JSON must escape every byte of it.
// Lists page themselves well below it; nothing the notebook returns is ever cut.
const maxResultBytes = 8 << 20

const instructions = `A lab notebook that several agents and people share. It records; it does not decide.
Search before you propose. A proposal is a testable claim, an experiment is one test of it, and a gap is an open question.
read_dossier gives a proposal with all its evidence. To find what is best, use compare_experiments: a single best run is often luck.
To share work, call list_proposals with ready: true, and claim_proposal before you start.
To change a proposal that others may be editing, pass the revision you read as expected_revision.
A failure is a JSON object with an "error" code and a "message".`

func newRegistry(s *store.Store) *registry.Registry {
	return registry.New(registry.Family{
		Name:            "notebook",
		Info:            mcp.Implementation{Name: serverName},
		Tools:           tools(s),
		Limits:          bound.Limits{Bytes: maxResultBytes},
		MaxValues:       notebook.MaxValues,
		Envelope:        envelope{s},
		SpellOutIsError: true,
	})
}

// mcpServer serves one caller. byToken says that another token may be shown other tools, so no cache may share its answers.
func mcpServer(tools *registry.Registry, caller registry.Caller, byToken bool) *mcp.Server {
	options := mcp.ServerOptions{Instructions: instructions}
	if byToken {
		options.SetCacheable = func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" }
	}
	server := tools.Server(caller, options)
	server.AddReceivingMiddleware(toolsOnly)
	return server
}

// toolsOnly refuses resources and prompts as the original does; the SDK would list none.
func toolsOnly(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if strings.HasPrefix(method, "resources/") || strings.HasPrefix(method, "prompts/") {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "the notebook has tools only"}
		}
		return next(ctx, method, req)
	}
}

const toolWriteExperiment = "write_experiment"

// tools lists the original's tools in its order, and then the additions.
func tools(s *store.Store) []registry.Tool {
	type nothing struct{}
	read, add, change := effect{}, effect{writes: true}, effect{writes: true, destroys: true}
	return []registry.Tool{
		declareAlways("status", read, func(context.Context, nothing) (store.Status, error) { return s.Status(), nil },
			"Say where the notebook is, whether it exists, and whether this server is writing to it."),
		declare(s, "read_proposal", read, s.ReadProposal,
			"Read one proposal: its frontmatter, its Markdown body and its revision."),
		declare(s, "list_proposals", read, s.ListProposals,
			"List proposals without their bodies. Filters are exact and combine. "+
				"A file that is invalid or unreadable is listed with valid: false. "+
				"With ready: true, list what to work on next, by priority."),
		declare(s, "read_experiment", read, s.ReadExperiment,
			"Read one run of a proposal: input, result, outcome, metrics, where they came from, and any note or retraction."),
		declare(s, "list_experiments", read, s.ListExperiments,
			"List runs with their outcomes, for one proposal or for all. To rank them, use compare_experiments."),
		declare(s, "list_gaps", read, s.ListGaps,
			"List the open questions, oldest first."),
		declareAlways("bootstrap", add, func(ctx context.Context, _ nothing) (store.Bootstrapped, error) { return s.Bootstrap(ctx) },
			"Create the notebook's folder and whichever of its usual parts are missing. It never replaces anything, so it is safe to repeat."),
		declare(s, "write_proposal", change, s.WriteProposal,
			`Create a proposal, or with mode "update" replace one whole: omitted fields return to their defaults, `+
				`and the old text stays in read_history. To change only a status, use update_proposal_status. `+
				"The result names similar proposals, with their status: check them for a duplicate."),
		declare(s, "update_proposal_status", change, s.UpdateStatus,
			"Set a proposal's status, and optionally its test status and test cost. Any transition is allowed. "+
				"The rest of the file stays as it is."),
		declare(s, "supersede_proposal", change, s.Supersede,
			"Record that one proposal replaces another, by linking both. Their statuses stay as they are. A cycle is refused."),
		declare(s, toolWriteExperiment, effect{writes: true, accumulates: true}, s.WriteExperiment,
			"Record one test of a proposal. A run is never replaced: a different run with the same timestamp is refused. "+
				"Record each seed as a run of its own, with params.seed, so that compare_experiments can pair them."),
		declare(s, "add_gap", add, s.AddGap,
			"Add an open question, unless it is already there. If it was resolved before, the result has previous_answer."),
		declare(s, "remove_gap", change, s.RemoveGap,
			"Drop an open question without answering it. To keep an answer, use resolve_gap."),
		declare(s, "search_notebook", read, s.Search,
			"Search proposals, experiments, and open and resolved gaps in plain words, best match first. "+
				"Use it before writing a proposal, to see what has been tried. "+
				"results have every word; near, if it is there, holds close matches that have only some."),
		declare(s, "read_dossier", read, s.ReadDossier,
			"Read one proposal with its experiments, its chain of supersessions and the gaps it closed. "+
				"An experiment is stale if the proposal's body has changed since it ran."),
		declare(s, "read_history", read, s.History,
			"List who changed a proposal and when, hand edits included. "+
				"With a revision, also return that version's whole text, which recovers anything overwritten."),
		declare(s, "resolve_gap", change, s.ResolveGap,
			"Close an open question and keep it with its answer, where search_notebook finds it."),
		declare(s, "compare_experiments", read, s.Compare,
			"Rank proposals, or the values of a parameter, by their mean of a metric, best first. Each row has a 95% interval and its "+
				"difference from the baseline: better, worse or too_few_runs, allowing for how many were compared. "+
				"Runs that share params.seed are paired. Stale and retracted runs are left out, and counted. "+
				"With many variants, pass limit: the summary still covers them all."),
		declare(s, "retract_experiment", add, s.Retract,
			"Mark a run as one that should not count, and say why. The run stays as it was written, and comparisons leave it out."),
		declare(s, "claim_proposal", effect{writes: true, accumulates: true}, s.Claim,
			"Take, renew or release a lease on a proposal, so that no two agents do the same work. Of several who ask at once, "+
				"one gets it and the others get the error already_claimed. A lease that is not renewed expires."),
	}
}
