package api

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/metrics"
	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const foldersTag = "Folders"

// wrapperRoutes are how a wrapper loads and saves its folder. docs/saves.md has the formats.
func (a *API) wrapperRoutes() {
	add := func(o huma.Operation, takes, gives map[string]*huma.MediaType, handle func(*stream, saves.Folder) error) {
		if takes != nil {
			o.RequestBody = &huma.RequestBody{Content: takes}
		}
		o.Responses = map[string]*huma.Response{"200": {Description: "Done.", Content: gives}}
		a.gameTransfer(o, func(c *stream, t *saves.Transfer) error {
			f, err := t.Folder()
			if err != nil {
				return err
			}
			return handle(c, f)
		})
	}
	describe := func(id, route, summary string, query ...string) huma.Operation {
		return withParams(op(id, route, anyone, foldersTag, summary), query...)
	}

	add(describe("getLinkFolder", "GET /v1/link/folder", "Describe the newest snapshot of this instance's folder"),
		nil, jsonOf[wire.Folder](a), func(c *stream, f saves.Folder) error {
			c.transfer.Note(c.Request().Context()) // the wrapper is about to look through the folder
			head, err := f.Head(c.Request().Context())
			if err != nil {
				return err
			}
			return c.JSON(http.StatusOK, head)
		})
	add(describe("getLinkSnapshot", "GET /v1/link/folder/snapshot", "Read that snapshot"),
		nil, raw(bytesType), func(c *stream, f saves.Folder) error { return a.download(c, c.transfer, f.Name) })
	add(describe("putLinkSnapshot", "PUT /v1/link/folder/snapshot", "Replace a revision of it", "revision", "upload"),
		raw(bytesType), jsonOf[wire.Save](a), a.commitSnapshot)
	add(describe("findLinkChunks", "POST /v1/link/folder/missing", "Ask which chunks the world lacks", "upload"),
		raw(bytesType), raw(bytesType), func(c *stream, f saves.Folder) error {
			missing, err := f.Missing(c.Request().Context(), c.QueryParam("upload"), c)
			if err != nil {
				return err
			}
			return c.Blob(http.StatusOK, bytesType, chunk.EncodeRefs(missing...))
		})
	add(describe("putLinkChunks", "POST /v1/link/folder/chunks", "Store chunks", "upload"),
		raw(bytesType), nil, func(c *stream, f saves.Folder) error {
			return f.PutChunks(c.Request().Context(), c.QueryParam("upload"), c)
		})
	add(describe("getLinkChunks", "POST /v1/link/folder/fetch", "Read chunks"),
		raw(bytesType), raw(bytesType), func(c *stream, f saves.Folder) error {
			c.Response().Header().Set("Content-Type", bytesType)
			return a.abortOnFailure(c, f.GetChunks(c.Request().Context(), c, c))
		})
	add(describe("reportLinkFolder", "POST /v1/link/folder/report",
		"Report a failed snapshot, or work that was set aside"),
		jsonOf[wire.FolderReport](a), nil, func(c *stream, f saves.Folder) error {
			var report wire.FolderReport
			if json.NewDecoder(io.LimitReader(c, world.MaxBody)).Decode(&report) != nil {
				return world.Refuse(wire.Invalid, "the body must be a JSON object with set_aside or failure")
			}
			return f.Report(c.Request().Context(), report)
		})
}

func (a *API) commitSnapshot(c *stream, f saves.Folder) error {
	revision, err := world.ParseRevision(c.QueryParam("revision"))
	if err != nil {
		return err
	}
	saved, err := f.Commit(c.Request().Context(), c.QueryParam("upload"), revision, c)
	a.metrics.Saves.WithLabelValues(metrics.Outcome(err)).Inc()
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, saved)
}

// folderRoutes are how people download and replace a world's folder.
func (a *API) folderRoutes() {
	get := withParams(op("getFolder", "GET /v1/proxies/{proxy}/folder", signedIn, foldersTag,
		"Download the folder of a world that you own"), "channel")
	get.Responses = map[string]*huma.Response{"200": {Description: "The newest snapshot.", Content: raw(tarType)}}
	a.signedInTransfer(get, func(c echo.Context, by call) error {
		which := saves.FolderRequest{By: by.Caller, Proxy: c.Param("proxy"), Channel: c.QueryParam("channel")}
		return a.abortOnFailure(c, a.Saves.DownloadFolder(c.Request().Context(), which, attachment(c, ".folder.tar")))
	})

	put := withParams(op("putFolder", "PUT /v1/proxies/{proxy}/folder", signedIn, foldersTag,
		"Replace a sleeping world's folder from a tar or zip"), "channel")
	put.RequestBody = &huma.RequestBody{Content: raw(bytesType)}
	put.Responses = map[string]*huma.Response{
		"200": {Description: "The folder is replaced.", Content: jsonOf[wire.FolderReplaced](a)},
	}
	a.signedInTransfer(put, func(c echo.Context, by call) error {
		which := saves.FolderRequest{By: by.Caller, Proxy: c.Param("proxy"), Channel: c.QueryParam("channel")}
		replaced, err := a.Saves.ReplaceFolder(c.Request().Context(), which, &stream{Context: c})
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, replaced)
	})
}
