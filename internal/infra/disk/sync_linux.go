package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncFile only has the disk begin on a large file, since one sync of the file system costs far less than one for each
// of many small files.
func SyncFile(file *os.File, size int64) error {
	if size >= 1<<20 {
		_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // SyncTree reports a failure
	}
	return nil
}

// SyncTree waits for all that was written to the file system that has dir.
func SyncTree(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
