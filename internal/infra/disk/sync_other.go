//go:build !linux

package disk

import "os"

// SyncFile waits for the file, since only Linux can wait for one file system.
func SyncFile(file *os.File, _ int64) error { return file.Sync() }

// SyncTree does nothing.
func SyncTree(string) error { return nil }
