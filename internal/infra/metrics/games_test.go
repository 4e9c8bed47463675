//go:build linux || darwin

package metrics_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

func TestAGamesOutputHasTheIDsOfTheManagersLog(t *testing.T) {
	t.Parallel()
	for kind, entry := range map[string]string{"process": "kind: process, json_logs: true, ports: 16510-16519, dir: DIR", "hosts": "kind: hosts"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			parsed, err := config.Parse("worldtree.yaml", []byte("providers: [{name: here, "+strings.Replace(entry, "DIR", dir, 1)+"}]"))
			require.NoError(t, err)
			file := strings.Replace(worlds, "[game]", `[sh, -c, "echo token $JWT_TOKEN >&2; exit 3"]`, 1)
			if kind == "hosts" {
				file += "blueprint: [{build: game}]\n"
			}
			w := worldtest.New(t, file, worldtest.Providers(), worldtest.Config(func(c *config.Config) { c.Providers = parsed.Providers }))
			if kind == "hosts" {
				ctx, stop := context.WithCancel(t.Context())
				ended := make(chan error)
				o := agent.Options{URL: w.URL, Token: w.Token(auth.Host, "h"), Dir: dir, PortLow: 16520, PortHigh: 16529, MaxCPU: 1, MaxMemory: 1, JSONLogs: true}
				go func() { ended <- agent.Run(ctx, o) }()
				defer func() {
					stop()
					require.NoError(t, <-ended)
				}()
			}
			w.Join("ada", "main")
			logged(w, "instance failed", "exit status 3: token ***")
			require.NoError(t, w.Player("ada").GiveUp(t.Context(), "main"))

			files, err := filepath.Glob(filepath.Join(dir, "logs", "*.jsonl"))
			require.NoError(t, err)
			require.NotEmpty(t, files)
			text, err := os.ReadFile(files[0]) // ids sort by age
			require.NoError(t, err)
			var line map[string]string
			require.NoError(t, json.Unmarshal(text, &line))
			require.Regexp(t, `^token \*+$`, line["msg"])
			require.Equal(t, "stderr", line["stream"])
			logged(w, "instance failed", "proxy="+line["proxy"]+" collection="+line["collection"]+" instance="+line["instance"]+" container="+line["container"]+" ")
		})
	}
}
