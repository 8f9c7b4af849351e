package worker

import (
	"embed"
	"errors"
	"path"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/ethogram/ethogram/internal/story/worker/compile"
)

var (
	//go:embed node/*.ts
	sources embed.FS

	//go:embed node/boot.js
	boot string

	// Declarations are the TypeScript types of the module that projects import.
	//
	//go:embed node/ethogram-env.d.ts
	Declarations string
)

// script returns the worker's TypeScript as one JavaScript program.
var script = sync.OnceValues(func() ([]byte, error) {
	result := api.Build(api.BuildOptions{
		EntryPoints:      []string{"./main.ts"},
		Bundle:           true,
		Platform:         api.PlatformNode,
		Format:           api.FormatCommonJS,
		Engines:          compile.Engines,
		MinifyWhitespace: true,
		Banner:           map[string]string{"js": `"use strict";`},
		LogLevel:         api.LogLevelSilent,
		Plugins:          []api.Plugin{{Name: "embedded", Setup: serveSources}},
	})
	if len(result.Errors) > 0 {
		return nil, errors.New("cannot compile the worker: " + result.Errors[0].Text)
	}
	return result.OutputFiles[0].Contents, nil
})

func serveSources(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: `^\./`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return api.OnResolveResult{Path: path.Join("node", args.Path), Namespace: "worker"}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: "worker"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		data, err := sources.ReadFile(args.Path)
		return api.OnLoadResult{Contents: new(string(data)), Loader: api.LoaderTS}, err
	})
}
