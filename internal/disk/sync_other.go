//go:build !linux

// Package disk makes a tree of new files durable. Call SyncFile for each, and SyncTree in the end.
package disk

import "os"

// SyncFile waits for the file, since only Linux can wait for one file system.
func SyncFile(file *os.File) error { return file.Sync() }

// SyncTree does nothing.
func SyncTree(string) error { return nil }
