package objects

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// maxFolderCalls bounds the threads that a network disk which does not answer can hold.
const maxFolderCalls = 64

// folder is never created, so that a disk that is not mounted counts as an outage, and not as an empty store.
type folder struct {
	dir   string
	calls chan struct{}
}

func openFolder(u *url.URL) folder {
	dir := u.Path
	if runtime.GOOS == "windows" {
		dir = strings.TrimPrefix(dir, "/")
	}
	return folder{filepath.FromSlash(dir), make(chan struct{}, maxFolderCalls)}
}

// do stops waiting when ctx ends, though the call itself cannot be interrupted.
func (f folder) do(ctx context.Context, call func(*os.Root) error) error {
	select {
	case f.calls <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-f.calls }()
		root, err := os.OpenRoot(f.dir)
		if err == nil {
			defer root.Close()
			err = call(root)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Put needs no rename, since nothing names an object before it has returned.
func (f folder) Put(ctx context.Context, key string, data []byte) error {
	return f.do(ctx, func(root *os.Root) error {
		if err := root.MkdirAll(path.Dir(key), 0o700); err != nil {
			return err
		}
		file, err := root.OpenFile(key, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		err = errors.Join(err, file.Sync(), file.Close())
		for dir := key; err == nil && dir != "." && runtime.GOOS != "windows"; { // which cannot sync a directory
			dir = path.Dir(dir)
			if file, err = root.Open(dir); err == nil {
				err = errors.Join(file.Sync(), file.Close())
			}
		}
		return err
	})
}

func (f folder) Read(ctx context.Context, key string, offset int64, into []byte) error {
	return f.do(ctx, func(root *os.Root) error {
		file, err := root.Open(key)
		if err == nil {
			defer file.Close()
			_, err = file.ReadAt(into, offset)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
			return ErrLost
		}
		return err
	})
}

func (f folder) Delete(ctx context.Context, key string) error {
	return f.do(ctx, func(root *os.Root) error { return root.RemoveAll(key) })
}

func (folder) Close() {}
