//go:build unix

package demo_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
)

const asDemo = "WORLDTREE_TEST_AS_DEMO"

func TestMain(m *testing.M) {
	if os.Getenv(asDemo) == "" {
		leaks.Main(m)
	} else if err := demo.Run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestAProcessSavesOnSIGTERM(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(free.Addr().String())
	require.NoError(t, err)
	m := gametest.New(t)
	require.NoError(t, free.Close())

	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), asDemo+"=1", "WORLDTREE_BIND="+host, "PORT_GAME="+port)
	for key, value := range m.Assignment.Values() {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.Stderr = os.Stderr
	began := time.Now()
	require.NoError(t, cmd.Start())
	s := &stage{Link: m.Greet(), t: t, ctx: t.Context(), url: "ws://" + free.Addr().String(), exited: async(cmd.Wait)}
	s.Reply(s.Expect("load"), "loaded", `"revision":0,"data":null`)
	s.Expect("ready")
	t.Log("ready after", time.Since(began))

	_, err = s.enter("ann").Count(s.ctx)
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	leave := s.Expect("leave")
	require.Contains(t, leave.Field("data"), `"counter":1`)
	s.Reply(leave, "left")
	s.Expect("done")
	s.End()
	require.NoError(t, gametest.Await(t, s.exited))
}
