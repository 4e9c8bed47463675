package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncFile does nothing, since one sync of the file system costs far less than one for each of many small files.
func SyncFile(*os.File) error { return nil }

// SyncTree waits for all that was written to the file system that has dir.
func SyncTree(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}
