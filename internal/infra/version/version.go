// Package version says which worldtree this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker's -X flag.
var release string

// String is the version that the release was given, or else the one that Go stamped.
func String() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(release, stamped, "(devel)")
}
