package engine

import (
	"context"

	"github.com/ethogram/ethogram/internal/behavior/config"
	"github.com/ethogram/ethogram/internal/behavior/store"
)

// Snapshot saves the project's state under a name, with this process's executions as they are now.
func (p *Project) Snapshot(ctx context.Context, name, description string) (saved store.Snapshot, err error) {
	err = p.withFreshState(ctx, func(tx *store.Tx) error {
		saved, err = tx.TakeSnapshot(name, store.Optional(description))
		return err
	})
	return saved, err
}

// Restore brings a snapshot back; see [store.Tx.Restore].
func (p *Project) Restore(ctx context.Context, name string) (restored store.Restored, err error) {
	err = p.withFreshState(ctx, func(tx *store.Tx) error {
		restored, err = tx.Restore(name)
		return err
	})
	return restored, err
}

func (p *Project) withFreshState(ctx context.Context, change func(*store.Tx) error) error {
	return p.permit(ctx, "manage_runtime_db", func(*config.Settings) error {
		if err := p.db.Reap(ctx); err != nil {
			return err
		}
		if err := p.flush(ctx, p.owned()...); err != nil {
			return err
		}
		return p.db.Update(ctx, change)
	})
}

// Diff compares two snapshots, or one with the present; see [store.Store.Diff].
func (p *Project) Diff(ctx context.Context, from, to string) (store.Diff, error) {
	return p.db.Diff(ctx, from, to)
}
