package api

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// idleTimeout is how long a stream may stand still. One that moves may take any time.
const idleTimeout = 30 * time.Second

var errBroken = world.Refuse(wire.Unavailable,
	"the transfer broke off or stood still for %s, and changed nothing; start it again", idleTimeout)

// stream reads a request's body, or writes its answer, under idleTimeout.
type stream struct {
	echo.Context
	ended bool
	// transfer is nil unless the stream is an instance's.
	transfer *saves.Transfer
	// onCaller is set while the stream waits for the caller. At any other time the caller waits for the manager.
	onCaller atomic.Bool
}

func (p *stream) Read(b []byte) (int, error) {
	if p.ended { // a new deadline would now cancel the request
		return 0, io.EOF
	}
	// A dead connection fails the read too.
	_ = http.NewResponseController(p.Response()).SetReadDeadline(time.Now().Add(idleTimeout))
	p.onCaller.Store(true)
	n, err := p.Request().Body.Read(b)
	p.onCaller.Store(false)
	p.ended = errors.Is(err, io.EOF)
	if err != nil && !p.ended {
		err = errBroken
	}
	p.moved(n)
	return n, err
}

func (p *stream) Write(b []byte) (int, error) {
	// A dead connection fails the write too.
	_ = http.NewResponseController(p.Response()).SetWriteDeadline(time.Now().Add(idleTimeout))
	p.onCaller.Store(true)
	n, err := p.Response().Write(b)
	p.onCaller.Store(false)
	if err != nil {
		err = errBroken
	}
	p.moved(n)
	return n, err
}

func (p *stream) moved(bytes int) {
	if bytes > 0 && p.transfer != nil {
		p.transfer.Note(p.Request().Context())
	}
}

// closeOnError has a refusal sent at once: to keep the connection, net/http would first wait for the rest of the body.
func closeOnError(c echo.Context, err error) error {
	if err != nil && c.Request().ContentLength != 0 {
		c.Response().Header().Set("Connection", "close")
	}
	return err
}
