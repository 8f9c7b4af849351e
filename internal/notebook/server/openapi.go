package server

import (
	"sync"

	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/notebook/web"
	"github.com/ethogram/ethogram/internal/version"
	"github.com/ethogram/ethogram/schemas"
)

// openAPI returns the description of the HTTP routes. The caller must not change it.
var openAPI = sync.OnceValue(func() *jsjson.Object {
	var api jsjson.Object
	data, err := schemas.FS.ReadFile("notebook/openapi.json")
	if err == nil {
		err = api.UnmarshalJSON(data)
	}
	if err != nil {
		panic(err) // the file is embedded, and a test reads it
	}
	jsjson.Field[*jsjson.Object](&api, "info").Set("version", version.Number)
	return &api
})

func (s *Server) reference() web.Reference {
	return web.Reference{OpenAPI: openAPI(), Tools: s.tools.List(s.caller.Tier)}
}
