package cli

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker's -X flag. Without it, the version is the one that Go stamped.
var release string

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentVersion() versionInfo {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return versionInfo{cmp.Or(release, stamped, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (a *app) version() *cobra.Command {
	cmd := a.command("version", "Print the version", func(context.Context, []string) error {
		v := currentVersion()
		return a.show(v, table{{fmt.Sprintf("worldtree %s (%s, %s)", v.Version, v.Go, v.Platform)}})
	})
	a.jsonFlag(cmd)
	return cmd
}
