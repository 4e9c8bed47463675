package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
)

// The large world is 2 GiB. In each of its files, half of the bytes are random, and half are text that compresses well.
const (
	regions, regionSize    = 256, 6 << 20
	smallFiles, playerSize = 20_000, 5 << 10
	rows                   = 100_000 // of 4 KB
	newRow                 = `randomblob(2000) || printf('%.2000c', '.')`
)

type terrain struct{ *rand.ChaCha8 }

// next is in runs of 2.5 KiB of each kind.
func (t terrain) next(size int) []byte {
	const run = playerSize / 2
	content := make([]byte, 0, size+playerSize)
	for len(content) < size {
		start := len(content)
		content = content[:start+run]
		_, _ = t.Read(content[start:]) // it cannot fail
		for len(content) < start+2*run {
			content = append(content, []string{"stone ", "dirt  ", "air   ", "water "}[t.Uint64()%4]...)
		}
	}
	return content[:size]
}

func playerFile(dir string, n int) string {
	return fmt.Sprintf("%s/players/%02d/%d.dat", dir, n%100, n)
}
func regionFile(dir string, n int) string { return fmt.Sprintf("%s/region/%d.mca", dir, n) }

func makeLargeWorld(ctx context.Context, dir string) error {
	t, err := terrain{rand.NewChaCha8([32]byte{})}, os.Mkdir(dir+"/region", 0o700)
	for n := 0; n < regions && err == nil; n++ {
		err = os.WriteFile(regionFile(dir, n), t.next(regionSize), 0o600)
	}
	for n := 0; n < smallFiles && err == nil; n++ {
		err = errors.Join(os.MkdirAll(fmt.Sprintf("%s/players/%02d", dir, n%100), 0o700),
			os.WriteFile(playerFile(dir, n), t.next(playerSize), 0o600))
	}
	return errors.Join(err, sqlite(ctx, dir, fmt.Sprintf(`CREATE TABLE blocks (id INTEGER PRIMARY KEY, data);
		INSERT INTO blocks SELECT value, %s FROM generate_series(1, %d)`, newRow, rows)))
}

// changeLargeWorld rewrites 1 % of the small files. With large it does the same to the database's rows, which are
// neighbours, and to the regions' bytes: 256 KiB in each of 60.
func changeLargeWorld(ctx context.Context, dir string, round int, large bool) (err error) {
	t := terrain{rand.NewChaCha8([32]byte{byte(round + 1)})}
	random := rand.New(t)
	for _, n := range random.Perm(smallFiles)[:smallFiles/100] {
		err = errors.Join(err, os.WriteFile(playerFile(dir, n), t.next(playerSize), 0o600))
	}
	if !large {
		return err
	}
	const patch = 256 << 10
	for _, n := range random.Perm(regions)[:60] {
		file, openErr := os.OpenFile(regionFile(dir, n), os.O_WRONLY, 0)
		if openErr != nil {
			return openErr
		}
		_, writeErr := file.WriteAt(t.next(patch), random.Int64N(regionSize-patch))
		err = errors.Join(err, writeErr, file.Close())
	}
	first := random.IntN(rows - rows/100)
	return errors.Join(err, sqlite(ctx, dir,
		fmt.Sprintf(`UPDATE blocks SET data = %s WHERE id > %d AND id <= %d`, newRow, first, first+rows/100)))
}

func sqlite(ctx context.Context, dir, sql string) error {
	if output, err := exec.CommandContext(ctx, "sqlite3", dir+"/world.sqlite", sql).CombinedOutput(); err != nil {
		return fmt.Errorf("sqlite3: %w: %s", err, output)
	}
	return nil
}
