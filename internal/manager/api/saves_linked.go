package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/manager/saves"
)

// delayCheck is how often a game's transfer is checked for whether the manager is keeping it waiting.
const delayCheck = 250 * time.Millisecond

// gameTransfer registers a transfer that takes a link token. The time that the manager keeps it waiting, for a slot or
// for the database, or by a refusal that the game must retry, does not count against the instance's deadlines.
func (a *API) gameTransfer(o huma.Operation, handle func(*stream, *saves.Transfer) error) {
	o.Description, o.Security = "For game servers, with the JWT_TOKEN that they were given.", o.Security[:1]
	a.document(o)
	a.echo.Add(o.Method, echoPath(o.Path), func(c echo.Context) error {
		instanceID, _, err := a.Links.Tokens.Verify(bearer(c.Request()))
		if err != nil {
			return closeOnError(c, err)
		}
		s := &stream{Context: c}
		serving, stop := context.WithCancel(c.Request().Context())
		defer stop()
		go a.noteDelays(serving, s, instanceID)

		err = a.within(transfers, machines, func() error { return a.serveLinked(s, o, handle) })
		if !errors.Is(err, errBroken) && serving.Err() == nil { // those are the game's own doing
			a.Links.Excuse(instanceID, err)
		}
		return closeOnError(c, err)
	})
}

func (a *API) serveLinked(c *stream, o huma.Operation, handle func(*stream, *saves.Transfer) error) error {
	by, err := a.Links.Instance(c.Request().Context(), bearer(c.Request()))
	trail := trailOf(c.Context)
	trail.Proxy, trail.Collection, trail.Instance = by.Instance.ProxyID, by.Instance.CollectionID, by.Instance.ID
	if err := cmp.Or(err, checkQuery(c, o)); err != nil {
		return err
	}
	return a.Games.Serve(by, func(t *saves.Transfer) error {
		c.transfer = t
		return handle(c, t)
	})
}

// noteDelays puts off an instance's deadlines whenever its stream waits for the manager, until ctx ends.
func (a *API) noteDelays(ctx context.Context, s *stream, instanceID string) {
	tick := time.NewTicker(delayCheck)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if !s.onCaller.Load() {
				a.delays.Note(instanceID)
			}
		}
	}
}
