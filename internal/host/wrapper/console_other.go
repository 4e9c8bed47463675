//go:build !unix

package wrapper

import "os"

func hasUnread(*os.File) bool { return false }
