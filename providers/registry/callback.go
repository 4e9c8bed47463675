package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	callbackTimeout = 5 * time.Second
	// dialTimeout leaves a Start the time to try another server after a dead machine.
	dialTimeout = 2 * time.Second
	maxReply    = 64 << 10
	maxURL      = 2048
	maxToken    = 4096
)

// errNotDialled says that a callback's server was sent nothing.
var errNotDialled = errors.New("could not be dialled")

// networks is where callbacks may go.
type networks []netip.Prefix

func (n networks) allow(ip netip.Addr) bool {
	ip = ip.Unmap()
	return !ip.IsUnspecified() &&
		slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(ip) })
}

// client checks each address as it is dialled, since a name may lead elsewhere than it did at registration.
func (n networks) client() *http.Client {
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !n.allow(to.Addr()) {
			return errors.New("the address is outside callback_networks")
		}
		return nil
	}}
	return &http.Client{
		Timeout:       callbackTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext: dialer.DialContext, DisableKeepAlives: true, DisableCompression: true,
			MaxResponseHeaderBytes: maxReply,
		},
	}
}

func (n networks) check(ctx context.Context, c wire.Callback) error {
	if len(c.Token) > maxToken || strings.ContainsFunc(c.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return world.Invalid("callback.token", "must be at most %d printable ASCII characters", maxToken)
	}
	host, ok := callbackHost(c.URL)
	if !ok {
		return world.Invalid("callback.url",
			"must be a host, port and path with no scheme, such as 203.0.113.7:3999/allocate")
	}
	if len(n) == 0 {
		return world.Invalid("callback.url", "is not allowed, since the provider has no callback_networks; "+
			"list them in worldtree.yaml, or register with no callback")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// A name that does not resolve gets the same answer, so the answer reveals nothing of the manager's network.
	if ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host); !slices.ContainsFunc(ips, n.allow) {
		return world.Invalid("callback.url", "does not lead to an address in the provider's callback_networks; "+
			"add its network in worldtree.yaml, or register with no callback")
	}
	return nil
}

func callbackHost(text string) (string, bool) {
	u, err := url.Parse("http://" + text)
	if err != nil || world.CheckText("", text, maxURL) != nil || u.User != nil || u.Hostname() == "" ||
		strings.HasSuffix(u.Host, ":") {
		return "", false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return u.Hostname(), u.Port() == "" || err == nil && port > 0
}

// call offers a server the payload, and returns its reply if that is JSON.
func (p *Provider) call(ctx context.Context, s server, payload json.RawMessage) (json.RawMessage, error) {
	reply, err := p.post(ctx, s, payload)
	if err != nil {
		p.backend.Log.Warn("dropped a registered server whose callback failed",
			"provider", p.options.Name, "address", s.Address, "error", err)
	}
	return reply, err
}

func (p *Provider) post(ctx context.Context, s server, payload json.RawMessage) (json.RawMessage, error) {
	var dialled atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { dialled.Store(true) },
	})
	body := bytes.NewReader(encode(wire.CallbackBody{Payload: payload}))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+s.CallbackURL, body)
	if err != nil {
		return nil, errNotDialled
	}
	request.Header.Set("Content-Type", "application/json")
	if s.CallbackToken != "" {
		request.Header.Set("Authorization", "Bearer "+s.CallbackToken)
	}
	response, err := p.client.Do(request)
	if err != nil {
		cause := errors.Unwrap(err) // without the URL, whose query may hold a secret
		if !dialled.Load() {
			return nil, fmt.Errorf("%w: %w", errNotDialled, cause)
		}
		return nil, fmt.Errorf("gave no answer: %w", cause)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("answered %d", response.StatusCode)
	}
	// The status has accepted, whatever becomes of the body.
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil || !json.Valid(reply) {
		reply = nil
	}
	return reply, nil
}
