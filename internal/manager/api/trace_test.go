package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/metrics"
)

// tracedJoin is a join that does nothing but handle, with a log at the level info.
func tracedJoin(handle echo.HandlerFunc) (serve func(), response *httptest.ResponseRecorder, log *strings.Builder) {
	log, response = &strings.Builder{}, httptest.NewRecorder()
	a := &API{clock: &clock.Clock{}, metrics: metrics.New(), echo: echo.New()}
	a.log.Logger = slog.New(slog.NewJSONHandler(log, nil))
	a.echo.POST("/v1/proxies/:proxy/join", handle)
	a.traceRoutes()
	c, traced := a.echo.NewContext(httptest.NewRequest(http.MethodPost, "/", nil), response), a.trace(handle)
	c.SetPath("/v1/proxies/:proxy/join")
	return func() { _ = traced(c) }, response, log
}

func TestAJoinGetsAnIDAndLogsNothing(t *testing.T) {
	serve, response, log := tracedJoin(func(echo.Context) error { return nil })
	serve()
	require.Len(t, response.Header().Get(requestHeader), 16)
	require.Empty(t, log.String())
}

func TestAFaultIsLoggedWithItsRequestID(t *testing.T) {
	t.Parallel()
	serve, response, log := tracedJoin(func(echo.Context) error { panic("a bug") })
	serve()
	require.Equal(t, http.StatusInternalServerError, response.Code)
	require.Regexp(t, `"level":"ERROR".*"request":"`+response.Header().Get(requestHeader)+`".*a bug`, log.String())
}
