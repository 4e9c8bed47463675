package snapshot

import (
	"archive/tar"
	"io"
	"io/fs"
	"time"

	"github.com/worldtree/worldtree/internal/infra/chunk"
)

// Chunks lists those of all the files, in order.
func Chunks(entries []Entry) (refs []chunk.Ref) {
	for _, e := range entries {
		refs = append(refs, e.Chunks...)
	}
	return refs
}

// WriteTar writes a folder as a tar archive. content gives the bytes of Chunks(entries).
// Directories and links, whose times a snapshot does not keep, are dated now.
func WriteTar(w io.Writer, entries []Entry, content io.Reader, now time.Time) error {
	archive, buffer := tar.NewWriter(w), make([]byte, chunk.MinSize)
	for _, e := range entries {
		h := &tar.Header{Name: e.Path, Mode: int64(e.Mode.Perm()), Size: e.Size, ModTime: now}
		switch e.Mode.Type() {
		case fs.ModeDir:
			h.Typeflag, h.Name = tar.TypeDir, e.Path+"/"
		case fs.ModeSymlink:
			h.Typeflag, h.Linkname, h.Mode = tar.TypeSymlink, e.Target, 0o777
		default:
			h.ModTime = time.Unix(0, e.ModTime)
		}
		if err := archive.WriteHeader(h); err != nil {
			return err
		}
		if _, err := io.CopyBuffer(archive, io.LimitReader(content, e.Size), buffer); err != nil {
			return err
		}
	}
	return archive.Close()
}
