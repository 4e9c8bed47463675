package seats

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"strings"

	fastjson "github.com/go-json-experiment/json"

	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

//go:embed lua/*.lua
var sources embed.FS

// script is a Lua script, and how the names of its keys end.
type script struct {
	*redis.Script
	name string
	keys []string
}

// newScript joins files of lua/ into a script, which is named after the last.
func newScript(keys []string, files ...string) *script {
	var source strings.Builder
	for _, file := range files {
		text, err := sources.ReadFile("lua/" + file + ".lua")
		if err != nil {
			panic(err)
		}
		source.Write(text)
	}
	return &script{redis.NewScript(source.String()), files[len(files)-1], keys}
}

var (
	// proxyKeys are in the order in which keys.lua takes them.
	proxyKeys = []string{"access", "last", "closed", "players", "records", "index", "open", "deadlines"}
	oneKey    = []string{""}
)

func proxyScript(files ...string) *script {
	return newScript(proxyKeys, append([]string{"keys", "records", "seating", "queue"}, files...)...)
}

var (
	visitsScript   = proxyScript("join", "visits")
	statusScript   = proxyScript("upkeep", "status")
	cancelScript   = proxyScript("upkeep", "cancel")
	reviseScript   = proxyScript("upkeep", "revise")
	renewScript    = proxyScript("upkeep", "renew")
	pauseScript    = proxyScript("upkeep", "pause")
	withdrawScript = proxyScript("upkeep", "withdraw")
	explainScript  = proxyScript("upkeep", "explain")
	observeScript  = proxyScript("upkeep", "observe")
	queuesScript   = proxyScript("upkeep", "queues")
	barScript      = proxyScript("upkeep", "bar")
	ledgerScript   = newScript(oneKey, "ledger")
	recallScript   = newScript(oneKey, "recall")
)

// cursor is how far a script has got through each of the sets that it reports.
type cursor map[string]string

// reply is what any script may return.
type reply struct {
	Observation
	Answers map[string]Answer `json:"answers"`
	Lines   []wire.Queue      `json:"lines"`
	Proxy   string            `json:"proxy"`
	Ends    int64             `json:"ends"`
	Wait    int64             `json:"wait"`
	Busy    bool              `json:"busy"`
	Due     bool              `json:"due"`
	// Matched is the digest of the taken seats that a roster left as they were. Unmatched says that they have another.
	Matched   string `json:"matched"`
	Unmatched bool   `json:"unmatched"`
	// More says that the script stopped short of its end, so as not to block Redis, and must be run again.
	// One that reports in parts is then given After, and the zones in Describe.
	More     bool     `json:"more"`
	After    cursor   `json:"after"`
	Describe []string `json:"describe"`
}

// decode uses version 2 of the JSON package, which reads three times as fast.
func decode(text string, into any) error {
	if err := fastjson.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("read the reply of a script: %w", err)
	}
	return nil
}

// run runs a script that has one argument.
func (s *Seats) run(ctx context.Context, sc *script, subject string, arg any) (r reply, _ error) {
	text, err := json.Marshal(arg)
	if err == nil {
		err = s.await(ctx, &call{script: sc, subject: subject, args: []any{text}}, &r)
	}
	if err != nil {
		return reply{}, fmt.Errorf("script %s: %w", sc.name, err)
	}
	if r.Due {
		s.due(subject)
	}
	return r, nil
}

// runToEnd repeats a script until it has nothing more to do. Other calls get their turn in between.
func (s *Seats) runToEnd(ctx context.Context, sc *script, proxyID string, arg any) (reply, error) {
	for {
		if r, err := s.run(ctx, sc, proxyID, arg); err != nil || !r.More {
			return r, err
		}
	}
}

// do is runToEnd for a script that reports nothing.
func (s *Seats) do(ctx context.Context, sc *script, proxyID string, arg any) error {
	_, err := s.runToEnd(ctx, sc, proxyID, arg)
	return err
}
