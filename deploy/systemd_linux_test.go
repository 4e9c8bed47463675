package deploy_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

const (
	hostUnit    = "systemd/worldtree-host.service"
	gatewayUnit = "systemd/worldtree-gateway@.service"
)

// setting returns the words of one of a unit's keys.
func setting(t *testing.T, unit, key string) []string {
	_, rest, found := strings.Cut(read(t, unit), "\n"+key+"=")
	require.True(t, found, key)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

func TestTheUnitsAreValid(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{hostUnit, gatewayUnit} {
		name := strings.Replace(filepath.Base(unit), "@", "@blue", 1)
		path := filepath.Join(t.TempDir(), name)
		text := strings.Replace(read(t, unit), setting(t, unit, "ExecStart")[0], must(os.Executable()), 1)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		said, err := exec.Command(program(t, "systemd-analyze"), "verify", "--man=no", path).CombinedOutput()
		require.NoError(t, err, "%s", said)
		require.NotContains(t, string(said), name, "a mistyped key is only a warning")
	}
}

func TestTheGatewaysUnitLinks(t *testing.T) {
	t.Parallel()
	// The token comes from the environment here.
	fill := strings.NewReplacer("--token-file ${CREDENTIALS_DIRECTORY}/token", "--token-file=", "$GATEWAY_FLAGS", "")
	requireLinks(t, strings.Fields(fill.Replace(strings.Join(setting(t, gatewayUnit, "ExecStart")[1:], " "))))
}

func TestTheUnitRestartsOnlyWhatMayPass(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), child.Timeout)
	defer cancel()
	listener := must(net.Listen("tcp", "127.0.0.1:0")) // both a busy port and a manager that never answers
	defer listener.Close()
	agent := func(token, flags string) *exec.Cmd {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600))
		fill := strings.NewReplacer("/var/lib/worldtree-host", dir, "${CREDENTIALS_DIRECTORY}", dir, "$HOST_FLAGS", flags)
		args := strings.Fields(fill.Replace(strings.Join(setting(t, hostUnit, "ExecStart")[1:], " ")))
		cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `ulimit -c 0; exec "$@"`, "sh", must(os.Executable())}, args...)...)
		cmd.Env = append(setting(t, hostUnit, "Environment"), "WORLDTREE_URL=http://"+listener.Addr().String())
		return cmd
	}
	require.Equal(t, []string{"always"}, setting(t, hostUnit, "Restart"))
	restarted := func(cmd *exec.Cmd) bool {
		return !slices.Contains(setting(t, hostUnit, "RestartPreventExitStatus"), strconv.Itoa(cmd.ProcessState.ExitCode()))
	}
	for _, tc := range []struct {
		token, flags, says string
		restarted          bool
	}{
		{"token", "--regoin eu", "unknown flag", false},
		{"token", "--ping-listen 7499", "not an address with a port", false},
		{"", "", "the token is empty", false},
		{"token", "--ping-listen " + listener.Addr().String(), "address already in use", true},
	} {
		cmd := agent(tc.token, tc.flags)
		said, _ := cmd.CombinedOutput()
		require.Contains(t, string(said), tc.says)
		require.Equal(t, tc.restarted, restarted(cmd), tc.says)
	}

	crashing := agent("token", "")
	require.NoError(t, crashing.Start())
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	dialled, err := listener.Accept()
	require.NoError(t, err)
	defer dialled.Close()
	require.NoError(t, crashing.Process.Signal(syscall.SIGABRT)) // which Go treats as it does a panic
	require.Error(t, crashing.Wait())
	require.True(t, restarted(crashing), "a crash")
}
