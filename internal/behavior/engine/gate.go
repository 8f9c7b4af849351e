package engine

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Permit is what a remote caller shows the intention gate.
type Permit struct {
	Token       *safety.Token
	IntentionID string
}

// A Dispatch is a remote caller's request to run a registered tree.
type Dispatch struct {
	Permit
	Name       string
	Version    int // 0 means the highest
	Parameters *jsjson.Object

	SessionID, TraceID string
}

// gate applies the policy to the behavior's name and checks the token. spend
// uses the token up, and is left until the call is otherwise known to be good.
func (p *Project) gate(settings *config.Settings, permit Permit, in safety.Intention) (spend func() error, _ error) {
	if err := settings.Policy.Check("behavior", in.BehaviorName); err != nil {
		return nil, err
	}
	in.ID = permit.IntentionID
	gate := p.engine.Root.Gate(settings)
	return func() error { return gate.Use(permit.Token, p.engine.now()) }, gate.Check(permit.Token, in, p.engine.now())
}

// admit takes a dispatch through the gate and compiles its tree.
func (p *Project) admit(ctx context.Context, settings *config.Settings, d *Dispatch) (_ *behavior.Program, spend func() error, _ error) {
	spend, err := p.gate(settings, d.Permit, safety.Intention{BehaviorName: d.Name, Parameters: d.Parameters})
	if err != nil {
		return nil, nil, err
	}
	if d.Token != nil {
		d.IntentionID = d.Token.IntentionID
	}
	program, err := p.Compile(ctx, d.Name, d.Version)
	return program, spend, err
}
