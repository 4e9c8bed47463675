//go:build !linux

package snapshot

import "io/fs"

// StampOf returns a file's Stamp, which here knows only the time that a program can set.
func StampOf(info fs.FileInfo) Stamp { return Stamp{Changed: info.ModTime().UnixNano()} }
