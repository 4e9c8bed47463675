// Package client calls a worldtree manager: REST, and the stream of events.
//
// A refusal comes back as a *wire.Problem, and a call that got no answer as an *Unreachable.
// Calls that are safe to repeat are tried a few times first.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// answerTimeout is how long the manager gets beyond the wait that a call asks for.
	answerTimeout = 30 * time.Second
	maxAnswer     = 64 << 20
)

// Client calls one manager as one caller. It is safe for concurrent use.
type Client struct {
	// HTTP may be replaced before the first call.
	HTTP *http.Client

	base   string
	token  string
	source TokenSource // in place of token, unless nil
	// setupErr is what is wrong with the URL or the token. Every call returns it.
	setupErr error
}

// All clients share their connections, so that a process may play thousands of players.
var sharedHTTP = sync.OnceValue(func() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
			MaxIdleConnsPerHost: 512, IdleConnTimeout: 50 * time.Second,
		},
		// Following a redirect would turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

// New returns a client of the manager at baseURL, which may have a path prefix.
// An empty token makes an anonymous caller. If either is malformed, every call says so.
func New(baseURL, token string) *Client {
	c := &Client{
		HTTP:  sharedHTTP(),
		base:  strings.TrimRight(strings.TrimSpace(baseURL), "/"),
		token: strings.TrimSpace(token),
	}
	c.setupErr = CheckURL(c.base)
	if err := checkToken(c.token); err != nil {
		c.setupErr = err
	}
	return c
}

// CheckURL refuses what cannot be a manager's URL.
func CheckURL(baseURL string) error {
	u, err := url.Parse(baseURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" ||
		u.User != nil || strings.ContainsAny(baseURL, "?#") {
		return errors.New("the manager's URL must have the form http://host:port or https://host/prefix, " +
			"with no password or query")
	}
	return nil
}

// As returns a client of the same manager with another token.
func (c *Client) As(token string) *Client {
	other := New(c.base, token)
	other.HTTP = c.HTTP
	return other
}

// URL returns the manager's URL.
func (c *Client) URL() string { return c.base }

// Unreachable says that a call got no answer. The manager may still have carried it out.
type Unreachable struct {
	URL string
	Err error
}

func (u *Unreachable) Error() string {
	return fmt.Sprintf("no answer from the manager at %s: %v", u.URL, u.Err)
}

func (u *Unreachable) Unwrap() error { return u.Err }

// CodeOf returns the code of a refusal, and "" for any other error.
func CodeOf(err error) wire.Code {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem.Code
	}
	return ""
}

// request describes a call.
type request struct {
	method, path string
	query        url.Values
	// body is sent as JSON, or as YAML if it is a []byte.
	body any
	wait time.Duration
	key  string // Idempotency-Key
	// async asks for a 202 in place of a long wait.
	async bool
}

// fetch makes a call that is safe to repeat, and decodes its answer.
func fetch[T any](ctx context.Context, c *Client, r request) (T, error) {
	return decode[T](c.repeat(ctx, r))
}

// get fetches the route of some parts.
func get[T any](ctx context.Context, c *Client, parts ...string) (T, error) {
	return fetch[T](ctx, c, request{method: http.MethodGet, path: route(parts...)})
}

// fetchOnce is fetch with no second attempt.
func fetchOnce[T any](ctx context.Context, c *Client, r request) (T, error) {
	body, _, err := c.send(ctx, r)
	return decode[T](body, err)
}

// do is fetch for a call whose answer is of no interest.
func (c *Client) do(ctx context.Context, r request) error {
	_, err := c.repeat(ctx, r)
	return err
}

func decode[T any](body []byte, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("the answer is not a worldtree manager's; check the URL: %w", err)
	}
	return value, nil
}

// send makes one attempt.
func (c *Client) send(ctx context.Context, r request) (body []byte, retryAfter time.Duration, err error) {
	attempt, cancel := context.WithTimeout(ctx, r.wait+answerTimeout)
	defer cancel()
	req, err := c.build(attempt, r)
	if err != nil {
		return nil, 0, err
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, 0, c.unreachable(ctx, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode/100 != 2 {
		return nil, retryAfterOf(resp), c.problemOf(resp)
	}
	if body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1)); err != nil {
		return nil, 0, c.unreachable(ctx, err)
	}
	if len(body) > maxAnswer {
		return nil, 0, errors.New("the answer is larger than 64 MiB; check the URL")
	}
	return body, retryAfterOf(resp), nil
}

func (c *Client) build(ctx context.Context, r request) (req *http.Request, err error) {
	token, err := c.currentToken(ctx)
	if err != nil {
		return nil, err
	}
	header := bearer(token)
	var body []byte
	switch value := r.body.(type) {
	case nil:
	case []byte:
		body = value
		header.Set("Content-Type", "application/yaml")
	default:
		if body, err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
		header.Set("Content-Type", "application/json")
	}
	if r.async {
		header.Set("Prefer", "respond-async")
	}
	if r.key != "" {
		header.Set("Idempotency-Key", r.key)
	}
	if req, err = http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(body)); err != nil {
		return nil, err
	}
	req.Header, req.URL.RawQuery = header, r.query.Encode()
	return req, nil
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Its text would repeat the path, which may hold a private proxy's code.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &Unreachable{URL: c.base, Err: err}
}

// problemOf reads a refusal. One from a load balancer, or from some other server, is given the same form.
func (c *Client) problemOf(resp *http.Response) *wire.Problem {
	var problem wire.Problem
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&problem) == nil && problem.Code != "" {
		problem.Status = resp.StatusCode
		return &problem
	}
	code, remedy := wire.Internal, "check that this is a worldtree manager's URL"
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		code, remedy = wire.RateLimited, "try again shortly"
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		code, remedy = wire.Unavailable, "try again shortly"
	case http.StatusRequestEntityTooLarge:
		code, remedy = wire.TooLarge, "raise the body limit of the server in front of the manager"
	}
	title := http.StatusText(resp.StatusCode)
	return &wire.Problem{
		Title: title, Status: resp.StatusCode, Code: code,
		Detail: fmt.Sprintf("%s answered %d %s; %s", c.base, resp.StatusCode, title, remedy),
	}
}

func retryAfterOf(resp *http.Response) time.Duration {
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	return time.Duration(min(max(seconds, 0), 3600)) * time.Second
}

// route makes a path under /v1 in which each part stays one segment.
func route(parts ...string) string {
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
		if part == "." || part == ".." {
			parts[i] = strings.Repeat("%2E", len(part))
		}
	}
	return "/v1/" + strings.Join(parts, "/")
}
