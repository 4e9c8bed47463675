package game

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	registryTimeout = 10 * time.Second
	// exitTimeout is how long a manager that is unreachable may hold up a server's exit, for each call.
	exitTimeout = 2 * time.Second
	maxPayload  = 1 << 20
)

// Following a redirect would turn a POST into a GET.
var registryClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// isPermanent reports whether trying again would meet the same refusal.
func isPermanent(err error) bool {
	refusal, ok := errors.AsType[*managerRefusal](err)
	return ok && refusal.Status < 500 && refusal.Status != http.StatusTooManyRequests
}

func (r *registrant) register(ctx context.Context, callback *wire.Callback) error {
	seconds := int(r.Timeout / time.Second)
	return r.call(ctx, http.MethodPost, "", wire.Registration{
		Address: r.Address, Priority: &r.Priority, Region: r.Region, Attributes: r.Attributes, Ports: r.Ports,
		Callback: callback, Timeout: &seconds,
	})
}

// keepAlive counts the server as registered until the manager says otherwise.
func (r *registrant) keepAlive(ctx context.Context) (registered bool, payload json.RawMessage, err error) {
	err = r.call(ctx, http.MethodPost, url.PathEscape(r.Address)+"/keepalive", struct{}{})
	refusal, ok := errors.AsType[*managerRefusal](err)
	switch {
	case !ok || refusal.Status != http.StatusNotFound:
		return true, nil, err
	case string(refusal.Payload) == "null":
		return false, nil, nil
	}
	return false, refusal.Payload, nil
}

// deregister is best effort: the offer also expires by itself.
func (r *registrant) deregister(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exitTimeout)
	defer cancel()
	if err := r.call(ctx, http.MethodDelete, url.PathEscape(r.Address), nil); err != nil {
		r.Logger.Warn("could not deregister; the offer will run out", "within", r.Timeout, "error", err)
	}
}

// withExitGrace bounds one call, and gives it a moment to finish once ctx has ended.
func withExitGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	calling, cancel := context.WithTimeout(context.WithoutCancel(ctx), registryTimeout)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(exitTimeout, cancel) })
	return calling, func() { stop(); cancel() }
}

func (r *registrant) call(ctx context.Context, method, path string, body any) (err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return err
		}
	}
	address := strings.TrimRight(r.URL, "/") + "/registry/servers/" + path
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(r.Token))
	response, err := r.HTTPClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 == 2 {
		_, err = io.Copy(io.Discard, io.LimitReader(response.Body, maxPayload))
		return err
	}
	if refusal := readRefusal(response); refusal != nil {
		return refusal
	}
	return fmt.Errorf("%s answered %s, and not as a manager does; check the URL and any proxy on the way",
		r.URL, response.Status)
}
