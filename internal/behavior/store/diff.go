package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// A Diff tells how the state changed from one snapshot to another, or to now.
type Diff struct {
	From       string  `json:"from"`
	To         *string `json:"to"` // nil: the present state
	Identical  bool    `json:"identical"`
	Behaviors  Changes `json:"behaviors"`
	Triggers   Changes `json:"triggers"`
	Executions Changes `json:"executions"`
}

// Changes names the rows of one table that differ.
type Changes struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	Changed []Change `json:"changed"`
}

// A Change names a row and its columns that differ.
type Change struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

// Diff compares the snapshot from with the snapshot to or, if that is empty, the present state.
func (s *Store) Diff(ctx context.Context, from, to string) (Diff, error) {
	var before, after contents
	err := s.together(ctx, func(r Reader) (err error) {
		if before, err = r.contents(ctx, from); err == nil {
			after, err = r.contents(ctx, to)
		}
		return err
	})
	if err != nil {
		return Diff{}, err
	}
	d := Diff{
		From: from, To: Optional(to), Identical: true,
		Behaviors: behaviorTable.compare(before.Behaviors, after.Behaviors, func(r row) string {
			return fmt.Sprintf("%v@%v", r["name"], r["version"])
		}),
		Triggers:   triggerTable.compare(before.Triggers, after.Triggers, func(r row) string { return fmt.Sprint(r["name"]) }),
		Executions: executionTable.compare(before.Executions, after.Executions, func(r row) string { return fmt.Sprint(r["id"]) }),
	}
	for _, c := range []Changes{d.Behaviors, d.Triggers, d.Executions} {
		d.Identical = d.Identical && len(c.Added)+len(c.Removed)+len(c.Changed) == 0
	}
	return d, nil
}

func (t table) compare(before, after []row, name func(row) string) Changes {
	changes := Changes{Added: []string{}, Changed: []Change{}}
	left := make(map[string]row, len(before))
	for _, r := range before {
		left[name(r)] = r
	}
	for _, r := range after {
		old, ok := left[name(r)]
		delete(left, name(r))
		if !ok {
			changes.Added = append(changes.Added, name(r))
			continue
		}
		fields := slices.DeleteFunc(slices.Clone(t.columns), func(c string) bool { return encode(old[c]) == encode(r[c]) })
		if len(fields) > 0 {
			changes.Changed = append(changes.Changed, Change{name(r), fields})
		}
	}
	changes.Removed = slices.AppendSeq([]string{}, maps.Keys(left))
	slices.Sort(changes.Removed)
	return changes
}
