package api

import (
	"encoding/json"

	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"
)

// OpenAPI is the document served at /openapi.json, indented. It needs no store, since no route is called.
func OpenAPI() ([]byte, error) {
	a := &API{echo: echo.New()}
	a.huma = humaecho.NewV4(a.echo, describe())
	a.routes()
	return json.MarshalIndent(a.huma.OpenAPI(), "", "  ")
}
