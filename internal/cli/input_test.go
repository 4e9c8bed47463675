package cli_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
)

func TestInterruptEndsAWaitForStandardInput(t *testing.T) {
	manager(t)
	t.Setenv("WORLDTREE_TOKEN", "any")
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, keyboard := io.Pipe()
	defer keyboard.Close()
	var errOut strings.Builder
	exited := make(chan int)
	go func() { exited <- cli.Run(ctx, []string{"apply", "-f", "-"}, stdin, io.Discard, &errOut) }()

	_, err := io.WriteString(keyboard, "proxies:\n")
	require.NoError(t, err)
	interrupt()
	select {
	case code := <-exited:
		require.Equal(t, 1, code)
		require.Equal(t, "worldtree: interrupted\n", errOut.String())
	case <-time.After(time.Minute):
		t.Fatal("the command still waits for its input")
	}
}
