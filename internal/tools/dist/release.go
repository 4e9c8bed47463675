package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const (
	mainPackage     = "./cmd/worldtree"
	versionVariable = "github.com/worldtree/worldtree/internal/infra/version.release"
)

// target is written OS/ARCH.
type target string

func (t target) os() string   { return path.Dir(string(t)) }
func (t target) arch() string { return path.Base(string(t)) }

// release is one version's archives.
type release struct {
	root, out, version string
	time               time.Time
	// quick is for tests. It compiles as `make build` does, to share its cache, so the binary is not static.
	// It also leaves a .tar.gz uncompressed, since compressing is very slow under the race detector.
	quick bool
}

// name is an archive's without its ending, and that of the one folder in it.
func (r release) name(t target) string {
	return strings.Join([]string{"worldtree", r.version, t.os(), t.arch()}, "_")
}

func (r release) archivePath(t target) string {
	if t.os() == "windows" {
		return filepath.Join(r.out, r.name(t)+".zip")
	}
	return filepath.Join(r.out, r.name(t)+".tar.gz")
}

func (r release) write(ctx context.Context, t target) error {
	files, err := r.contents(ctx, t)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	switch {
	case t.os() == "windows":
		err = packZip(&archive, r.name(t), r.time, files)
	case r.quick:
		err = packTar(&archive, r.name(t), r.time, files, gzip.NoCompression)
	default:
		err = packTar(&archive, r.name(t), r.time, files, gzip.DefaultCompression)
	}
	if err != nil {
		return err
	}
	return replace(r.archivePath(t), archive.Bytes())
}

func (r release) env(t target) []string {
	if r.quick {
		return nil
	}
	return []string{"CGO_ENABLED=0", "GOOS=" + t.os(), "GOARCH=" + t.arch()}
}

func (r release) binary(ctx context.Context, t target) (f file, err error) {
	f = file{name: "worldtree", executable: true}
	if t.os() == "windows" {
		f.name += ".exe"
	}
	scratch, err := os.MkdirTemp("", "worldtree-dist")
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(scratch)
	built := filepath.Join(scratch, f.name)
	ldflags := "-ldflags=-s -w -X " + versionVariable + "=" + r.version
	args := []string{"build", "-tags=grpcnotrace", ldflags, "-o", built}
	if !r.quick {
		args = append(args, "-trimpath")
	}
	_, err = r.output(ctx, r.env(t), "go", append(args, mainPackage)...)
	if err == nil {
		f.data, err = os.ReadFile(built)
	}
	return f, err
}

// writeChecksums covers every archive of this version that is there, so targets may be built one by one.
func (r release) writeChecksums() error {
	var sums []byte
	for _, t := range allTargets {
		data, err := os.ReadFile(r.archivePath(t))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), filepath.Base(r.archivePath(t)))
	}
	return replace(filepath.Join(r.out, "worldtree_"+r.version+"_checksums.txt"), sums)
}

// replace never leaves half a file under its name.
func replace(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	defer os.Remove(name + ".part")
	if err := os.WriteFile(name+".part", data, 0o644); err != nil {
		return err
	}
	return os.Rename(name+".part", name)
}

// output runs a program in the root, with more variables.
func (r release) output(ctx context.Context, env []string, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = r.root, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
