package api

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"
)

// serveOpenAPI stands in for huma's own route, whose first callers race to fill its cache.
func (a *API) serveOpenAPI() {
	document := sync.OnceValues(func() ([]byte, error) {
		document, err := published(a.huma.OpenAPI())
		if err != nil {
			return nil, err
		}
		return json.Marshal(document)
	})
	a.echo.GET("/openapi.json", func(c echo.Context) error {
		text, err := document()
		if err != nil {
			return err
		}
		return a.within(files, unauthenticated, func() error {
			return c.Blob(http.StatusOK, echo.MIMEApplicationJSON, text)
		})
	})
}

// OpenAPI is the document served at /openapi.json, indented. It needs no store, since no route is called.
func OpenAPI() ([]byte, error) {
	a := &API{echo: echo.New()}
	a.huma = humaecho.NewV4(a.echo, describe())
	a.routes()
	document, err := published(a.huma.OpenAPI())
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(document, "", "  ")
}
