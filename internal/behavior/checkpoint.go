package behavior

import (
	"maps"
	"slices"
)

// A checkpoint is a list of functions that put a [Player] back as it was after some tick. Nodes point to slots and to
// each other, so each value is restored in place and not copied elsewhere.
//
// Variables in a leaf's closure are not saved. A closure may therefore only cache a result under a revision number,
// which is the same each time the recording is played.
type checkpoint []func()

func (c checkpoint) restore() {
	for _, put := range c {
		put()
	}
}

func saveValue[T any](c *checkpoint, at *T) {
	saveCopy(c, at, func(v T) T { return v })
}

// saveCopy saves a value that is changed in place, such as a slice or a map, by cloning it.
func saveCopy[T any](c *checkpoint, at *T, clone func(T) T) {
	saved := clone(*at)
	*c = append(*c, func() { *at = clone(saved) })
}

func saveItems[T any](c *checkpoint, items []T) {
	saved := slices.Clone(items)
	*c = append(*c, func() { copy(items, saved) })
}

func (p *Player) checkpoint() checkpoint {
	c := &checkpoint{}
	saveValue(c, &p.seen)
	saveValue(c, &p.cursor)
	saveValue(c, p.cursor)
	saveValue(c, &p.exec)
	saveCopy(c, p.exec, detach)

	x := p.exec
	for _, s := range x.board.slots {
		saveValue(c, s)
	}
	for _, e := range x.page.elements {
		saveValue(c, e)
	}
	x.base.save(c)
	for _, t := range x.triggers {
		saveValue(c, t)
		t.check.save(c)
		if t.tree != nil {
			t.tree.save(c)
		}
	}
	return *c
}

// detach returns the execution with copies of the slices and maps that it changes in place.
func detach(x Evaluator) Evaluator {
	x.board.slots, x.board.order = maps.Clone(x.board.slots), slices.Clone(x.board.order)
	x.page.elements, x.machine = maps.Clone(x.page.elements), x.machine.Clone()
	x.computed = x.computed.clone()
	x.fired, x.requests = maps.Clone(x.fired), maps.Clone(x.requests)
	x.holders, x.held = slices.Clone(x.holders), slices.Clone(x.held)
	x.decision.effects, x.effects = slices.Clone(x.decision.effects), slices.Clone(x.effects)
	return x
}

func (t *tree) save(c *checkpoint) {
	saveItems(c, t.nodes)
	saveItems(c, t.details)
	for i := range t.details {
		d := &t.details[i]
		for _, f := range d.formulas {
			saveValue(c, f)
		}
		for _, s := range d.locals {
			saveValue(c, s)
		}
		if d.template != nil {
			saveValue(c, d.template)
		}
	}
}
