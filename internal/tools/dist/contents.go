package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

var (
	shipped     = []string{"LICENSE", "README.md", "docs", "examples", "schemas", "sdk"}
	licenseName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)([.-](md|txt|mit|bsd|apache|libyaml))?$`)
)

// file is one entry of an archive. Its name has forward slashes.
type file struct {
	name       string
	data       []byte
	executable bool
}

func (r release) contents(ctx context.Context, t target) ([]file, error) {
	sources, err := r.sources(ctx)
	if err != nil {
		return nil, err
	}
	scripts, err := completions()
	if err != nil {
		return nil, err
	}
	npm, err := npmPackage(sources, r.time)
	if err != nil {
		return nil, err
	}
	binary, err := r.binary(ctx, t)
	if err != nil {
		return nil, err
	}
	licenses, err := r.licenses(ctx, t)
	return slices.Concat([]file{binary, licenses, npm}, sources, scripts), err
}

func (r release) sources(ctx context.Context) (files []file, err error) {
	names, err := r.sourceNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		// What embeds and tests these folders is of no use beside a binary.
		isCode, _ := path.Match("*/*.go", name)
		if isCode || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
			continue
		}
		info, err := os.Stat(filepath.Join(r.root, name))
		if err != nil {
			return nil, err
		}
		data, err := os.ReadFile(filepath.Join(r.root, name))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, data, info.Mode()&0o100 != 0})
	}
	return files, nil
}

// sourceNames takes only what git tracks, since a run of an example leaves its secrets in the example's folder.
// Outside a git checkout, it skips the names that such a run leaves.
func (r release) sourceNames(ctx context.Context) (names []string, err error) {
	if list, _ := r.output(ctx, nil, "git", append([]string{"ls-files", "-z", "--"}, shipped...)...); list != "" {
		return strings.Split(strings.TrimSuffix(list, "\x00"), "\x00"), nil
	}
	for _, top := range shipped {
		err = errors.Join(err, fs.WalkDir(os.DirFS(r.root), top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fmt.Errorf("%w; run this in the repository's root", err)
			}
			leftover := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "run" || entry.Name() == "node_modules"
			if leftover && entry.IsDir() {
				return fs.SkipDir
			} else if !leftover && !entry.IsDir() {
				names = append(names, name)
			}
			return nil
		}))
	}
	return names, err
}

// npmPackage is the TypeScript SDK as `npm install` takes it.
func npmPackage(sources []file, at time.Time) (file, error) {
	var files []file
	for _, f := range sources {
		name, inSDK := strings.CutPrefix(f.name, "sdk/typescript/")
		top, _, _ := strings.Cut(name, "/")
		if inSDK && slices.Contains([]string{"package.json", "README.md", "dist", "examples"}, top) {
			files = append(files, file{name: name, data: f.data})
		}
	}
	var packed bytes.Buffer
	err := packTar(&packed, "package", at, files, gzip.DefaultCompression)
	return file{name: "sdk/worldtree-sdk.tgz", data: packed.Bytes()}, err
}

// completions needs only the command's name, since the scripts ask the binary for the rest.
func completions() ([]file, error) {
	cmd := &cobra.Command{Use: "worldtree"}
	var bash, zsh, fish, powershell bytes.Buffer
	err := errors.Join(cmd.GenBashCompletionV2(&bash, true), cmd.GenZshCompletion(&zsh),
		cmd.GenFishCompletion(&fish, true), cmd.GenPowerShellCompletionWithDesc(&powershell))
	return []file{
		{name: "completions/worldtree.bash", data: bash.Bytes()},
		{name: "completions/_worldtree", data: zsh.Bytes()},
		{name: "completions/worldtree.fish", data: fish.Bytes()},
		{name: "completions/worldtree.ps1", data: powershell.Bytes()},
	}, err
}

// licenses gathers those of the modules in the binary, most of which ask to go along with it.
func (r release) licenses(ctx context.Context, t target) (file, error) {
	f := file{name: "THIRD_PARTY_LICENSES"}
	const format = `{{if .Standard}}Go {{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Dir}}{{end}}`
	list, err := r.output(ctx, r.env(t), "go", "list", "-deps", "-f", format, mainPackage)
	if err != nil {
		return f, err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(list, "\n"))) {
		module, dir, _ := strings.Cut(line, " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return f, err
		}
		for _, entry := range entries {
			if entry.IsDir() || !licenseName.MatchString(entry.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return f, err
			}
			f.data = fmt.Appendf(f.data, "==== %s: %s\n\n%s\n", module, entry.Name(), text)
		}
	}
	return f, nil
}
