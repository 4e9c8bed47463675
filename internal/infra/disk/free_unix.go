//go:build linux || darwin

package disk

import "golang.org/x/sys/unix"

// Free returns how many more bytes the file system that has dir can take.
func Free(dir string) (bytes int64, known bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err == nil
}
