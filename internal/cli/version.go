package cli

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/infra/version"
)

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentVersion() versionInfo {
	return versionInfo{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (a *app) version() *cobra.Command {
	cmd := a.command("version", "Print the version", func(context.Context, []string) error {
		v := currentVersion()
		return a.show(v, table{{fmt.Sprintf("worldtree %s (%s, %s)", v.Version, v.Go, v.Platform)}})
	})
	a.jsonFlag(cmd)
	return cmd
}
