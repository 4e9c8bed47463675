//go:build linux || darwin

package runner

import "golang.org/x/sys/unix"

func whenUnshared(change func() error) error { return change() }

func freeDisk(dir string) (bytes int64, known bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err == nil
}
