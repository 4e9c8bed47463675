//go:build !linux

package archive

import "os"

// Only Linux can sync one file system and wait for it.

func syncFile(file *os.File) error { return file.Sync() }
func syncTree(*os.Root) error      { return nil }
