package cli_test

import (
	"encoding/json"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestWaitingForARolloutThatStalls(t *testing.T) {
	mux, _ := manager(t)
	rolling := wire.Build{Name: "game", State: wire.BuildRolling, Revision: 2, ServingRevision: 2, DeadlineIn: new(90), Revisions: []wire.Revision{
		{Revision: 2, Serving: true, Instances: 1}, {Revision: 1, Instances: 2, Players: 7},
	}}
	stalled := wire.Build{Name: "game", State: wire.BuildStalled, Revision: 2, ServingRevision: 1, Failure: "exit status 139"}
	var calls atomic.Int32
	mux.Handle("GET /v1/builds", reply(wire.Page[wire.Build]{Items: []wire.Build{rolling}}))
	mux.HandleFunc("GET /v1/builds/game", func(w http.ResponseWriter, r *http.Request) {
		reply([]wire.Build{rolling, stalled}[min(calls.Add(1)-1, 1)])(w, r)
	})
	require.Regexp(t, `game +rolling +2 +2 +- +3 +2 +7 +in 1m30s`, run(t, "", "builds", "list").out)

	waited := run(t, "", "builds", "show", "game", "--wait")
	require.Equal(t, 1, waited.code)
	require.Contains(t, waited.errOut, "Still to go: 2 instances, 7 players.")
	require.Contains(t, waited.errOut, "revision 1 is serving: exit status 139")
	require.Zero(t, run(t, "", "builds", "show", "game").code)
}

func TestDoctorFailsOnAFault(t *testing.T) {
	manager(t)
	plain := run(t, "", "doctor")
	require.Equal(t, 1, plain.code)
	require.Regexp(t, `fault +WORLDTREE_SECRET: is not set\n +Fix: make one`, plain.out)

	var findings []providers.Finding
	require.NoError(t, json.Unmarshal([]byte(run(t, "", "doctor", "--json").out), &findings))
	require.Equal(t, "configuration", findings[0].Subject)
}
