package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ethogram/ethogram/internal/behavior"
)

// maxCachedPrograms bounds a project's cache, which is emptied when it is full.
const maxCachedPrograms = 16

// A programCache lets executions of one tree share its compiled form, which saves
// memory and keeps their ticks in the processor's cache.
type programCache struct {
	mu       sync.Mutex
	programs map[reference]cachedProgram
	restored atomic.Pointer[behavior.Program] // the last one, which a live view asks for again and again
}

type reference struct {
	name    string
	version int
}

type cachedProgram struct {
	program *behavior.Program
	sources map[reference]behavior.Definition // what each reference meant when it was compiled
}

// current reads every source again, so a cached tree gets the same hash checks as a new one.
func (c cachedProgram) current(resolve behavior.Resolver) bool {
	for ref, was := range c.sources {
		if is, err := resolve(ref.name, ref.version); err != nil || is != was {
			return false
		}
	}
	return c.program != nil
}

// Compile compiles a registered tree. Version 0 means the highest.
func (p *Project) Compile(ctx context.Context, name string, version int) (*behavior.Program, error) {
	return p.cache.compile(reference{name, version}, p.Resolver(ctx))
}

func (cache *programCache) compile(wanted reference, resolve behavior.Resolver) (*behavior.Program, error) {
	cache.mu.Lock()
	cached := cache.programs[wanted]
	cache.mu.Unlock()
	if cached.current(resolve) {
		return cached.program, nil
	}
	sources := map[reference]behavior.Definition{}
	noting := func(name string, version int) (d behavior.Definition, err error) {
		d, err = resolve(name, version)
		sources[reference{name, version}] = d
		return d, err
	}
	definition, err := noting(wanted.name, wanted.version)
	if err != nil {
		return nil, err
	}
	program, err := behavior.Compile(definition, noting)
	if err != nil {
		return nil, err
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.programs == nil || len(cache.programs) >= maxCachedPrograms {
		cache.programs = map[reference]cachedProgram{}
	}
	cache.programs[wanted] = cachedProgram{program, sources}
	return program, nil
}

func (cache *programCache) restore(pinned []behavior.Definition) (*behavior.Program, error) {
	if last := cache.restored.Load(); last != nil && slices.Equal(last.Pinned(), pinned) {
		return last, nil
	}
	program, err := behavior.Restore(pinned)
	cache.restored.Store(program)
	return program, err
}
