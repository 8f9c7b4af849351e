package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/mcpclient"
	"github.com/ethogram/ethogram/internal/story"
	"github.com/ethogram/ethogram/internal/story/evidence"
	"github.com/ethogram/ethogram/internal/suggest"
)

// maxTools limits the number of tools behind the tap. It also stops a server whose tool list never ends.
const maxTools = 10_000

// A toolbox is the tools of one run: stand-ins, and those of real servers.
type toolbox struct {
	tools    []*tool
	byName   map[string]*tool
	sessions []*mcpclient.Session
}

type tool struct {
	listed *mcp.Tool
	server string // "" for a stand-in
	call   func(ctx context.Context, args *jsjson.Object) reply
}

// A reply holds a tool's result in two forms: as it is sent to the agent, and as it is recorded.
type reply struct {
	result  *mcp.CallToolResult
	status  story.Status
	output  story.Value
	err     *story.CallError
	changes []story.Change
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func failure(message string) reply {
	result := textResult(message)
	result.IsError = true
	return reply{result: result, status: story.StatusError, output: story.Known(message), err: &story.CallError{Message: message}}
}

// unanswered is the reply to a call that may or may not have taken effect.
func unanswered(err error) reply {
	return reply{result: failure("The tool did not answer: " + err.Error()).result, status: story.StatusUnknown}
}

// openToolbox collects the command's stand-ins and the tools of its servers. The servers start in dir, the agent's
// working folder.
func openToolbox(ctx context.Context, command *story.Command, played standIns, root, dir string) (*toolbox, error) {
	if len(command.Tools) > maxTools {
		return nil, fault.New(story.CodeAgentFailed, "the agent has more than %d stand-ins", maxTools).
			WithRemedy("Give it only the tools that its Stories need.")
	}
	b := &toolbox{byName: map[string]*tool{}}
	for _, standIn := range command.Tools {
		listed := &mcp.Tool{Name: standIn.Name, Description: standIn.Description, InputSchema: standIn.InputSchema}
		b.add(&tool{listed: listed, call: played.tool(standIn.Name)})
	}
	for _, server := range command.Servers {
		if err := b.connect(ctx, command, server, root, dir); err != nil {
			b.close()
			return nil, fault.New(story.CodeAgentFailed, "server %q: %w", server.Name, err).
				WithRemedy("Check that server's entry under servers, and that it can be started or reached.")
		}
	}
	return b, nil
}

func (b *toolbox) add(t *tool) {
	b.tools, b.byName[t.listed.Name] = append(b.tools, t), t
}

func (b *toolbox) connect(ctx context.Context, command *story.Command, server story.Server, root, dir string) error {
	session, err := mcpclient.Connect(ctx, resolve(server, root), dir)
	if err != nil {
		return err
	}
	b.sessions = append(b.sessions, session)
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("list its tools: %w", err)
		}
		switch known := b.byName[listed.Name]; {
		case len(b.tools) >= maxTools:
			return fmt.Errorf("there are more than %d tools", maxTools)
		case known == nil:
			b.add(&tool{listed: listed, server: server.Name, call: forward(session, listed.Name)})
		case known.server != "":
			return fmt.Errorf("server %q has a tool %q too, and the tap serves tools by their bare names", known.server, listed.Name)
		default:
			// A stand-in replaces the real tool of the same name. If it has no description or no schema, it takes
			// the real tool's.
			known.listed.Description = cmp.Or(known.listed.Description, listed.Description)
			i := slices.IndexFunc(command.Tools, func(t story.StandIn) bool { return t.Name == listed.Name })
			if command.Tools[i].Validator == nil {
				known.listed.InputSchema = listed.InputSchema
			}
		}
	}
	return nil
}

// resolve fills in {{root}}.
func resolve(server story.Server, root string) mcpclient.Server {
	fill := strings.NewReplacer(story.RootPlaceholder, root)
	fillValues := func(values map[string]string) map[string]string {
		filled := make(map[string]string, len(values))
		for key, value := range values {
			filled[key] = fill.Replace(value)
		}
		return filled
	}
	return mcpclient.Server{
		Command: fill.Replace(server.Command), Args: replaceAll(fill, server.Args), Env: fillValues(server.Env),
		URL: server.URL, Headers: fillValues(server.Headers),
	}
}

func (b *toolbox) close() {
	var closing sync.WaitGroup
	for _, session := range b.sessions {
		closing.Go(session.Close)
	}
	closing.Wait()
}

func (b *toolbox) names() []string {
	names := make([]string, len(b.tools))
	for i, t := range b.tools {
		names[i] = t.listed.Name
	}
	return names
}

func (b *toolbox) signatures() story.Signatures {
	signatures := story.Signatures{}
	for _, t := range b.tools {
		signatures.Declare(t.listed.Name, t.listed.InputSchema)
	}
	return signatures
}

func (b *toolbox) listing() []*mcp.Tool {
	listing := make([]*mcp.Tool, len(b.tools))
	for i, t := range b.tools {
		listing[i] = t.listed
	}
	return listing
}

func (b *toolbox) call(ctx context.Context, name string, args any) reply {
	t := b.byName[name]
	if t == nil {
		return failure(fmt.Sprintf("Unknown tool %q%s", name, suggest.Hint(name, b.names())))
	}
	if text, ok := args.(string); ok {
		args, _ = jsjson.Parse([]byte(text)) // some hosts send an object as a string of JSON
	}
	object, ok := args.(*jsjson.Object)
	if !ok {
		return failure("The arguments must be a JSON object.")
	}
	return t.call(ctx, object)
}

func forward(session *mcpclient.Session, name string) func(context.Context, *jsjson.Object) reply {
	return func(ctx context.Context, args *jsjson.Object) reply {
		answer, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: args})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && isRefusal(refusal) {
			return failure(refusal.Message)
		}
		if err != nil {
			return unanswered(err)
		}
		// Only these fields are copied. The others depend on the server's protocol version, which may not be the
		// agent's.
		result := &mcp.CallToolResult{Content: answer.Content, StructuredContent: exactContent(answer), IsError: answer.IsError}
		wire, err := jsjson.From(result)
		if err != nil {
			return unanswered(err)
		}
		object, _ := wire.(*jsjson.Object)
		output := evidence.ToolResult(object)
		r := reply{result: result, status: story.StatusSuccess, output: story.Known(output)}
		if result.IsError {
			message, _ := output.(string)
			r.status, r.err = story.StatusError, &story.CallError{Message: cmp.Or(message, r.output.Text())}
		}
		return r
	}
}

// exactContent returns a result's structured content, read from the copy in its
// text if there is one. The SDK reads numbers as float64, which rounds a 64-bit id.
func exactContent(result *mcp.CallToolResult) any {
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok && result.StructuredContent != nil {
			if exact, err := jsjson.Parse([]byte(text.Text)); err == nil && reflect.DeepEqual(jsjson.Plain(exact), result.StructuredContent) {
				return exact
			}
		}
	}
	return result.StructuredContent
}

// isRefusal reports whether the server sent err. The SDK also makes errors itself when a connection breaks. Those
// have codes from -32099 to -32001, a range that JSON-RPC leaves to implementations.
func isRefusal(err *jsonrpc.Error) bool { return err.Code < -32099 || err.Code > -32001 }
