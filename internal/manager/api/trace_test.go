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
	"github.com/worldtree/worldtree/internal/manager/backend"
)

// tracedJoin is a join that does nothing but handle, with a log at the level info.
func tracedJoin(handle echo.HandlerFunc) (serve func(), response *httptest.ResponseRecorder, log *strings.Builder) {
	log, response = &strings.Builder{}, httptest.NewRecorder()
	b := &backend.Backend{Log: slog.New(slog.NewJSONHandler(log, nil)), Clock: &clock.Clock{}, Metrics: metrics.New()}
	a := &API{Backend: b, echo: echo.New()}
	a.echo.POST("/v1/proxies/:proxy/join", handle)
	a.traceRoutes()
	c, traced := a.echo.NewContext(httptest.NewRequest(http.MethodPost, "/", nil), response), a.trace(handle)
	c.SetPath("/v1/proxies/:proxy/join")
	return func() { _ = traced(c) }, response, log
}

func TestTracingAJoinAllocatesAndLogsNothing(t *testing.T) {
	serve, response, log := tracedJoin(func(echo.Context) error { return nil })
	require.Zero(t, testing.AllocsPerRun(1000, serve))
	require.Len(t, response.Header().Get(requestHeader), 2*idBytes)
	require.Empty(t, log.String())
}

func TestAFaultIsLoggedWithItsRequestID(t *testing.T) {
	t.Parallel()
	serve, response, log := tracedJoin(func(echo.Context) error { panic("a bug") })
	serve()
	require.Equal(t, http.StatusInternalServerError, response.Code)
	require.Regexp(t, `"level":"ERROR".*"request":"`+response.Header().Get(requestHeader)+`".*a bug`, log.String())
}

func BenchmarkTracingAJoin(b *testing.B) {
	serve, _, _ := tracedJoin(func(echo.Context) error { return nil })
	for b.Loop() {
		serve()
	}
}
