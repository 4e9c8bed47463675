package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/objects"
)

func (f *findings) objects(ctx context.Context, address config.StoreURL) {
	if address == "" {
		return
	}
	if step, err := tryStore(ctx, string(address)); err != nil {
		f.fault("saves.store", fmt.Sprintf("could not %s an object in %s: %v", step, address, err),
			"create the folder or the bucket, and see that the manager may write, read and delete there; docs/operations/objects.md says how")
	} else {
		f.ok("saves.store", "%s keeps, gives and deletes objects", address)
	}
}

func tryStore(ctx context.Context, address string) (step string, err error) {
	store, err := objects.Open(address)
	if err != nil {
		return "write", err
	}
	defer store.Close()
	key, content, part := "doctor-"+rand.Text(), []byte(rand.Text()), make([]byte, 8)
	if err := store.Put(ctx, key, content); err != nil {
		return "write", err
	}
	if err = store.Read(ctx, key, 4, part); err == nil && !bytes.Equal(part, content[4:12]) {
		err = errors.New("it gave other bytes than the range that was asked for")
	}
	if undeleted := store.Delete(ctx, key); err == nil {
		return "delete", undeleted
	}
	return "read", err
}
