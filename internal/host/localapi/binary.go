package localapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// withFile gives a transfer a file of its own, from which the SDK can send it again through an outage.
func (a *API) withFile(r *http.Request, transfer func(ctx context.Context, path string) error) error {
	ctx, release, err := a.link(r.Context())
	defer release()
	if err != nil {
		return err
	}
	defer a.forwarded.begin()()
	dir, err := os.MkdirTemp("", "worldtree-save-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return transfer(ctx, filepath.Join(dir, "save"))
}

func (a *API) upload(w http.ResponseWriter, r *http.Request) error {
	revision, err := world.ParseRevision(r.URL.Query().Get("revision"))
	if err != nil {
		return err
	}
	return a.withFile(r, func(ctx context.Context, path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := sha256.New()
		size, err := io.Copy(io.MultiWriter(file, hash), r.Body)
		saved := wire.Save{Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}
		if err := cmp.Or(err, world.CheckSum(r.Header.Get(wire.HeaderSHA256), saved.SHA256)); err != nil {
			return err
		}
		saved.Revision, err = a.server.SaveBytes(ctx, r.PathValue("scope"), r.PathValue("key"), revision, file, size)
		if err == nil {
			answer(w, saved)
		}
		return err
	})
}

func (a *API) download(w http.ResponseWriter, r *http.Request) error {
	return a.withFile(r, func(ctx context.Context, path string) error {
		revision, err := a.server.LoadFile(ctx, r.PathValue("scope"), r.PathValue("key"), path)
		if err == nil && revision == 0 {
			err = world.Refuse(wire.NotFound, "there is no such save; its revision is 0")
		}
		if err != nil {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set(wire.HeaderRevision, strconv.FormatInt(revision, 10))
		w.Header().Set(wire.HeaderSHA256, hex.EncodeToString(hash.Sum(nil)))
		http.ServeContent(w, r, "", time.Time{}, file)
		return nil
	})
}
