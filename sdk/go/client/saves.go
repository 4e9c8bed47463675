package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Export writes a proxy with its saves to w. After an error, what was written is of no use.
func (c *Client) Export(ctx context.Context, proxy string, w io.Writer) error {
	return c.downloadTar(ctx, request{method: http.MethodGet, path: route("proxies", proxy, "export")}, w)
}

// DownloadFolder writes the newest snapshot of a wrapped world's folder to w, as a tar. An empty channel is the first.
func (c *Client) DownloadFolder(ctx context.Context, proxy, channel string, w io.Writer) error {
	return c.downloadTar(ctx, folderRequest(http.MethodGet, proxy, channel), w)
}

// ReplaceFolder makes a tar or zip the folder of a sleeping world, wholly or not at all.
func (c *Client) ReplaceFolder(
	ctx context.Context, proxy, channel string, archive io.Reader,
) (wire.FolderReplaced, error) {
	return upload[wire.FolderReplaced](ctx, c, folderRequest(http.MethodPut, proxy, channel), archive)
}

func folderRequest(method, proxy, channel string) request {
	return request{method: method, path: route("proxies", proxy, "folder"), query: url.Values{"channel": {channel}}}
}

func (c *Client) downloadTar(ctx context.Context, r request, w io.Writer) error {
	resp, err := c.stream(ctx, r, nil)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.Header.Get("Content-Type") != "application/x-tar" {
		return c.problemOf(resp)
	}
	_, err = io.Copy(w, resp.Body)
	return err
}

// ImportOptions replace what an export says of its proxy, where they are not empty.
type ImportOptions struct{ Code, Profile, Region, Map string }

// Import creates a proxy from an export, wholly or not at all.
func (c *Client) Import(ctx context.Context, export io.Reader, o ImportOptions) (wire.Proxy, error) {
	query := url.Values{"code": {o.Code}, "profile": {o.Profile}, "region": {o.Region}, "map": {o.Map}}
	r := request{method: http.MethodPost, path: route("proxies", "import"), query: query}
	return upload[wire.Proxy](ctx, c, r, export)
}

func upload[Answer any](ctx context.Context, c *Client, r request, body io.Reader) (none Answer, _ error) {
	resp, err := c.stream(ctx, r, body)
	if err != nil {
		return none, err
	}
	defer func() { _ = resp.Body.Close() }()
	return decode[Answer](io.ReadAll(io.LimitReader(resp.Body, maxAnswer)))
}

// stream makes one attempt, with no limit on its size or time.
func (c *Client) stream(ctx context.Context, r request, body io.Reader) (*http.Response, error) {
	req, err := c.build(ctx, r)
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Body, req.GetBody, req.ContentLength = io.NopCloser(body), nil, -1
		req.Header.Set("Content-Type", "application/x-tar")
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		defer func() { _ = resp.Body.Close() }()
		return nil, c.problemOf(resp)
	}
	return resp, nil
}
