package api

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	bytesType = "application/octet-stream"
	tarType   = "application/x-tar"
)

func raw(mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: &huma.Schema{Type: "string", Format: "binary"}}}
}

func (a *API) streamRoutes() {
	a.wrapperRoutes()
	a.folderRoutes()

	const tag = "Saves"
	content := func() map[string]*huma.Response {
		return map[string]*huma.Response{"200": {
			Description: "The bytes, with the headers " + wire.HeaderRevision + " and " + wire.HeaderSHA256 + ".",
			Content:     raw(bytesType),
		}}
	}

	put := withParams(op("putLinkSave", "PUT /v1/link/saves/{scope}/{key}", anyone, tag,
		"Replace a revision of a save with raw bytes"), "revision")
	put.RequestBody = &huma.RequestBody{Content: raw(bytesType)}
	put.Responses = map[string]*huma.Response{
		"200": {Description: "The save is committed.", Content: jsonOf[wire.Save](a)},
	}
	a.gameSaveTransfer(put, a.upload)

	get := withParams(op("getLinkSave", "GET /v1/link/saves/{scope}/{key}", anyone, tag, "Read a save as raw bytes"))
	get.Responses = content()
	a.gameSaveTransfer(get, func(c *stream, t *saves.Transfer) error {
		return a.download(c, t, db.SaveGetParams{
			ProxyID: t.By.Instance.ProxyID, Scope: c.Param("scope"), Key: c.Param("key"),
		})
	})

	read := withParams(op("getSaveContent", "GET /v1/proxies/{proxy}/saves/{scope}/{key}/content", staff, tag,
		"Download a save"), "character")
	read.Responses = content()
	a.signedInTransfer(read, func(c echo.Context, by call) error {
		name := db.SaveGetParams{Scope: c.Param("scope"), Key: c.Param("key"), Persona: c.QueryParam("character")}
		p, err := a.Catalog.Get(c.Request().Context(), by.Caller, c.Param("proxy"))
		if err := cmp.Or(err, checkSaveName(name.Scope, name.Key, name.Persona)); err != nil {
			return err
		}
		name.ProxyID = p.ID
		return a.download(&stream{Context: c}, a.Saves, name)
	})

	export := withParams(op("exportProxy", "GET /v1/proxies/{proxy}/export", admins, tag,
		"Export a world with its saves"))
	export.Responses = map[string]*huma.Response{"200": {Description: "The export.", Content: raw(tarType)}}
	a.signedInTransfer(export, func(c echo.Context, by call) error {
		begin := attachment(c, ".worldtree.tar")
		return a.abortOnFailure(c, a.Saves.Export(c.Request().Context(), by.Caller, c.Param("proxy"), begin))
	})

	in := withParams(op("importProxy", "POST /v1/proxies/import", admins, tag,
		"Create a world from an export"), "code", "profile", "region", "map")
	in.RequestBody = &huma.RequestBody{Content: raw(tarType)}
	in.Responses = map[string]*huma.Response{"201": {Description: "The new proxy.", Content: jsonOf[wire.Proxy](a)}}
	a.signedInTransfer(in, func(c echo.Context, by call) error {
		with := saves.Overrides{
			Code: c.QueryParam("code"), Profile: c.QueryParam("profile"),
			Region: c.QueryParam("region"), Map: c.QueryParam("map"),
		}
		p, err := a.Saves.Import(c.Request().Context(), by.Caller, with, &stream{Context: c})
		if err != nil {
			return err
		}
		return c.JSON(http.StatusCreated, p)
	})
}

// withParams describes the path's parameters, and those of the query.
func withParams(o huma.Operation, query ...string) huma.Operation {
	for part := range strings.SplitSeq(o.Path, "/") {
		if name, ok := strings.CutPrefix(part, "{"); ok {
			o.Parameters = append(o.Parameters, &huma.Param{
				Name: strings.TrimSuffix(name, "}"), In: "path", Required: true, Schema: &huma.Schema{Type: "string"},
			})
		}
	}
	for _, name := range query {
		o.Parameters = append(o.Parameters, &huma.Param{Name: name, In: "query", Schema: &huma.Schema{Type: "string"}})
	}
	return o
}

func checkQuery(c echo.Context, o huma.Operation) error {
	for name := range c.QueryParams() {
		if !slices.ContainsFunc(o.Parameters, func(p *huma.Param) bool { return p.In == "query" && p.Name == name }) {
			return world.Refuse(wire.Invalid, "the query's %.40q is unknown; /openapi.json describes the route", name)
		}
	}
	return nil
}

// attachment begins the download of a tar that is named after its world.
func attachment(c echo.Context, suffix string) func(code string) io.Writer {
	return func(code string) io.Writer {
		c.Response().Header().Set("Content-Type", tarType)
		c.Response().Header().Set("Content-Disposition", `attachment; filename="`+code+suffix+`"`)
		return &stream{Context: c}
	}
}

// signedInTransfer registers a transfer for a caller who has signed in.
func (a *API) signedInTransfer(o huma.Operation, handle func(echo.Context, call) error) {
	a.plain(o, func(c echo.Context, by call) error {
		return closeOnError(c, a.within(transfers, tierOf(by.Caller), func() error {
			if err := checkQuery(c, o); err != nil {
				return err
			}
			return handle(c, by)
		}))
	})
}

// gameSaveTransfer is gameTransfer for a binary save, which is the whole of its transfer.
func (a *API) gameSaveTransfer(o huma.Operation, handle func(*stream, *saves.Transfer) error) {
	a.gameTransfer(o, func(c *stream, t *saves.Transfer) error {
		if err := saves.CheckShared(c.Param("scope"), c.Param("key")); err != nil {
			return err
		}
		defer t.End(context.WithoutCancel(c.Request().Context()))
		return handle(c, t)
	})
}

func (a *API) upload(c *stream, t *saves.Transfer) (err error) {
	defer func() { err = a.Links.RecordRefusal(t.By.Instance.ID, c.Param("scope"), c.Param("key"), err) }()
	revision, err := world.ParseRevision(c.QueryParam("revision"))
	if err != nil {
		return err
	}
	r := c.Request()
	u := saves.Upload{
		Scope: c.Param("scope"), Key: c.Param("key"), Revision: revision,
		Size: r.ContentLength, SHA256: r.Header.Get(wire.HeaderSHA256), Body: c,
	}
	saved, err := t.Put(r.Context(), u)
	a.metrics.Saves.WithLabelValues(metrics.Outcome(err)).Inc()
	if err != nil {
		return err
	}
	a.Links.Changed(t.By.Instance, u.Scope, u.Key, saved.Revision)
	return c.JSON(http.StatusOK, saved)
}

// downloader reads a save. Games and people have one each, with separate limits.
type downloader interface {
	Download(ctx context.Context, name db.SaveGetParams, begin func(wire.Save) io.Writer) error
}

func (a *API) download(c *stream, from downloader, name db.SaveGetParams) error {
	return a.abortOnFailure(c, from.Download(c.Request().Context(), name, func(save wire.Save) io.Writer {
		header := c.Response().Header()
		header.Set("Content-Type", bytesType)
		header.Set("Content-Length", strconv.FormatInt(save.Size, 10))
		header.Set(wire.HeaderRevision, strconv.FormatInt(save.Revision, 10))
		header.Set(wire.HeaderSHA256, save.SHA256)
		c.Response().WriteHeader(http.StatusOK)
		return c
	}))
}

// abortOnFailure breaks the connection under an answer that has begun, so that nobody takes a part for the whole.
func (a *API) abortOnFailure(c echo.Context, err error) error {
	if err != nil && c.Response().Committed {
		a.answerError(err, c) // which now only logs
		panic(http.ErrAbortHandler)
	}
	return err
}
