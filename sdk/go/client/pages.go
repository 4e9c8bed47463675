package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxPage = 200

// Filter narrows a list of collections, instances or containers. Its zero value lists all.
type Filter struct {
	// Proxy is an id or a code.
	Proxy string
	State wire.State
}

func (f Filter) query() url.Values { return queryOf("proxy", f.Proxy, "state", string(f.State)) }

func unfiltered() url.Values { return url.Values{} }

// Collect reads a list into a slice: all of it, or the first limit items if that is above 0.
func Collect[T any](list iter.Seq2[T, error], limit int) ([]T, error) {
	items := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		if len(items) == limit {
			break
		}
	}
	return items, nil
}

// all yields a list's items, reading each page when it is needed. An error is the last thing yielded.
func all[T any](ctx context.Context, c *Client, path string, query func() url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			p, err := page[T](ctx, c, path, query(), maxPage, cursor)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range p.Items {
				if !yield(item, nil) {
					return
				}
			}
			if p.NextCursor == nil {
				return
			}
			cursor = *p.NextCursor
		}
	}
}

func page[T any](
	ctx context.Context, c *Client, path string, query url.Values, limit int, cursor string,
) (wire.Page[T], error) {
	if limit > 0 {
		query.Set("limit", strconv.Itoa(limit))
	}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	p, err := fetch[wire.Page[T]](ctx, c, request{method: http.MethodGet, path: path, query: query})
	if err == nil && p.NextCursor != nil && *p.NextCursor == cursor {
		err = errors.New("the list does not move on; check that no cache in front of the manager ignores the query")
	}
	return p, err
}

// queryOf takes names and values in turn, and leaves out the empty values.
func queryOf(pairs ...string) url.Values {
	query := url.Values{}
	for i := 1; i < len(pairs); i += 2 {
		if pairs[i] != "" {
			query.Set(pairs[i-1], pairs[i])
		}
	}
	return query
}

func ifSet(b bool) string {
	if b {
		return "true"
	}
	return ""
}

// items is a list that has only one page.
func items[T any](ctx context.Context, c *Client, r request) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		page, err := fetch[wire.Page[T]](ctx, c, r)
		if err != nil {
			yield(*new(T), err)
		}
		for _, item := range page.Items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
