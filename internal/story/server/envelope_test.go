package server

import (
	"context"
	"errors"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ethogram/ethogram/internal/registry"
	"github.com/ethogram/ethogram/internal/testkit"
)

func TestAFaultInTheServerItself(t *testing.T) {
	tool := new(server).tools()[0]
	tool.Handler = func(context.Context, *registry.Call) (any, error) { return nil, errors.New("a bug") }
	family := registry.Family{Name: "story", Info: mcp.Implementation{Name: "faulty"}, Tools: []registry.Tool{tool}, Envelope: envelope{}}
	result := testkit.InProcess(t, registry.New(family).Server(registry.Caller{Tier: registry.Write}, mcp.ServerOptions{})).Call(tool.Name, `{}`)
	if result.Get("error.code") != "ETHOGRAM_RUNTIME_ERROR" || result.Get("error.effectsMayHaveOccurred") != false || result.Get("error.retrySafe") != false {
		t.Errorf("got %s", result.Text())
	}
}
