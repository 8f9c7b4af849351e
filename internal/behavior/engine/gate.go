package engine

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/safety"
	"github.com/ethogram/ethogram/internal/jsjson"
)

// A Permit is a remote caller's authorization: a dispatch token, and the intention that it is for.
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

// gate checks the behavior's name against the policy, and checks the token. The returned spend uses the token up.
// Call it after every other check has passed.
func (p *Project) gate(settings *config.Settings, permit Permit, in safety.Intention) (spend func() error, _ error) {
	if err := settings.Policy.Check("behavior", in.BehaviorName); err != nil {
		return nil, err
	}
	in.ID = permit.IntentionID
	gate := p.engine.Root.Gate(settings)
	return func() error { return gate.Use(permit.Token, p.engine.now()) }, gate.Check(permit.Token, in, p.engine.now())
}

// admit checks a dispatch with [Project.gate], and compiles its tree.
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
