package main

import (
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/labstack/echo/v4"
	"github.com/redis/go-redis/v9"

	"github.com/worldtree/worldtree/internal/infra/batch"
)

const (
	// floorCommand makes this program serve the floor.
	floorCommand = "floor"
	// nothing is the world whose joins the floor answers with a constant.
	nothing = "nothing"
	// pipelined is the world whose scripts it sends together when they wait together, as the manager does.
	pipelined = "pipelined"
)

var floorScript = redis.NewScript(`
if redis.call('SCARD', KEYS[1]) >= 10000000 then return 0 end
redis.call('SADD', KEYS[1], ARGV[1])
return tostring(redis.call('INCR', KEYS[2]))`)

// serveFloor is the least that any join on shared state can cost:
// Echo, one HS256 check, and one Redis script of a few operations.
func serveFloor() error {
	options, err := redis.ParseURL(os.Getenv("FLOOR_REDIS_URL"))
	if err != nil {
		return err
	}
	options.PoolSize = connections // so that no call waits for one
	store, parser := redis.NewClient(options), jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}))
	var secret any = []byte(os.Getenv("FLOOR_SECRET"))
	runAlone := func(keys []string, player string) *redis.Cmd {
		return floorScript.Run(context.Background(), store, keys, player)
	}
	runTogether := pipelining(store)
	if err := floorScript.Load(context.Background(), store).Err(); err != nil {
		return err
	}
	e := echo.New()
	e.POST("/v1/proxies/:proxy/join", func(c echo.Context) error {
		var claims jwt.RegisteredClaims
		token := strings.TrimPrefix(c.Request().Header.Get("Authorization"), "Bearer ")
		key := func(*jwt.Token) (any, error) { return secret, nil }
		if _, err := parser.ParseWithClaims(token, &claims, key); err != nil {
			return echo.ErrUnauthorized
		}
		world := "floor:" + c.Param("proxy")
		keys := []string{world, world + ":seats"}
		run := runAlone
		if c.Param("proxy") == pipelined {
			run = runTogether
		}
		seat, err := run(keys, claims.Subject).Text()
		if err != nil {
			return err
		}
		return c.JSON(http.StatusOK, struct {
			Status string `json:"status"`
			Ticket string `json:"ticket"`
		}{"ready", seat})
	})
	// This does no work at all, and so shows what HTTP and the load itself cost.
	e.POST("/v1/proxies/"+nothing+"/join", func(c echo.Context) error {
		return c.JSONBlob(http.StatusOK, []byte(`{"ticket":""}`))
	})
	return (&http.Server{Addr: os.Getenv("FLOOR_LISTEN"), Handler: e, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func pipelining(store *redis.Client) func(keys []string, player string) *redis.Cmd {
	type call struct {
		keys   []string
		player string
		done   chan *redis.Cmd
	}
	calls := batch.Queue[call]{Flush: func(all []call) {
		ctx, pipe, results := context.Background(), store.Pipeline(), make([]*redis.Cmd, len(all))
		for n, c := range all {
			results[n] = floorScript.EvalSha(ctx, pipe, c.keys, c.player)
		}
		_, _ = pipe.Exec(ctx) // each result has its error
		for n, c := range all {
			c.done <- results[n]
		}
	}}
	return func(keys []string, player string) *redis.Cmd {
		c := call{keys, player, make(chan *redis.Cmd, 1)}
		calls.Add(c)
		return <-c.done
	}
}

// floor starts the floor as a process of its own, on the case's Redis and with a manager's secret.
func (r *rig) floor(ctx context.Context, m *manager) (address string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	free, err := freeAddress()
	if err != nil {
		return "", err
	}
	env := []string{
		"FLOOR_REDIS_URL=" + r.redis.URL(), "FLOOR_SECRET=" + m.secret, "FLOOR_LISTEN=" + free.String(),
	}
	floor, err := r.spawnProgram(env, self, floorCommand)
	if err != nil {
		return "", err
	}
	return free.String(), floor.Await(ctx, accepts(free.String()))
}

func accepts(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	}
}
