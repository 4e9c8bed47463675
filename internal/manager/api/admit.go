package api

import (
	"bufio"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
)

// shedTimeout is how long a refusal waits for the rest of a body, which net/http reads to keep the connection.
const shedTimeout = 250 * time.Millisecond

// limitBody gives every body a read deadline, since net/http waits even for one that no route reads. net/http lifts the
// deadline when the body ends.
func limitBody(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		awaitBody(c, bodyTimeout)
		return next(c)
	}
}

func awaitBody(c echo.Context, timeout time.Duration) {
	if c.Request().ContentLength != 0 {
		// A connection without deadlines still works.
		_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(timeout))
	}
}

// admit counts a call and its body, of at most maxBody bytes, against the load limits, or refuses it.
func (a *API) admit(c echo.Context, kind class, by auth.Caller, maxBody int64) (permit, error) {
	size := c.Request().ContentLength
	if size < 0 || size > maxBody {
		size = maxBody
	}
	var player string
	if by.Role == auth.Player {
		player = by.ID
	}
	p, err := a.load.enter(kind, tierOf(by), player, 1+int32(size/bodyUnit))
	if err != nil {
		awaitBody(c, shedTimeout)
	}
	return p, err
}

// within runs serve if there is room for it. It is for calls that hold no body in memory.
func (a *API) within(kind class, t tier, serve func() error) error {
	p, err := a.load.enter(kind, t, "", 1)
	if err != nil {
		return err
	}
	defer p.leave()
	return serve()
}

// setRetryAfter tells a caller who was not allowed to wait when to ask again.
func setRetryAfter(header http.Header, asked, granted time.Duration) {
	if granted < asked {
		header.Set("Retry-After", seconds(world.Backoff()))
	}
}

// upgrade runs accept if there is room for one more socket, which keeps the room until it closes.
func (a *API) upgrade(c echo.Context, kind class, t tier, accept func(http.ResponseWriter) error) error {
	p, err := a.load.enter(kind, t, "", 1)
	if err != nil {
		return err
	}
	return (&upgrading{Response: c.Response(), leave: sync.OnceFunc(p.leave)}).run(accept)
}

// run calls leave when the socket closes, or at once if accept opens none.
func (u *upgrading) run(accept func(http.ResponseWriter) error) error {
	defer func() {
		if !u.hijacked {
			u.leave()
		}
	}()
	return accept(u)
}

type upgrading struct {
	*echo.Response
	leave    func()
	hijacked bool
	// opened, if it is set, is given the connection.
	opened func(net.Conn)
}

func (u *upgrading) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := u.Response.Hijack()
	if err != nil {
		return nil, nil, err
	}
	u.hijacked = true
	if u.opened != nil {
		u.opened(conn)
	}
	return upgraded{conn, u.leave}, buffers, nil
}

type upgraded struct {
	net.Conn
	leave func()
}

func (u upgraded) Close() error {
	u.leave()
	return u.Conn.Close()
}
