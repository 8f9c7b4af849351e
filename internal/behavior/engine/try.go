package engine

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior/browser"
	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
)

// Try reads a sensor once on an execution's page, and returns the result and the execution's id. A JavaScript sensor
// can change the page, so it must pass [Project.permit] and is audited.
func (p *Project) Try(ctx context.Context, id, sensor string) (browser.Try, string, error) {
	tab, id, err := p.Tab(ctx, id)
	if err == nil && browser.IsScript(sensor) {
		err = p.permit(ctx, "try", func(settings *config.Settings) error {
			if err := checkSensors(settings, map[string]string{"": sensor}); err != nil {
				return err
			}
			return p.audit(ctx, store.NewEvent("execution", "try_sensor", id))
		})
	}
	if err != nil {
		return browser.Try{}, "", err
	}
	try, err := tab.Try(ctx, sensor)
	return try, id, err
}
