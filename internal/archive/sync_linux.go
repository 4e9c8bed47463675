package archive

import (
	"os"

	"golang.org/x/sys/unix"
)

// One sync of the file system at the end costs far less than one for each of many small files.

func syncFile(*os.File) error { return nil }

func syncTree(root *os.Root) error {
	folder, err := root.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}
