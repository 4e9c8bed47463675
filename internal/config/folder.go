package config

import (
	"io/fs"
	pathpkg "path"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	folderVariable = "WORLDTREE_FOLDER"
	maxFileName    = 255
)

// checkFiles looks at the paths of what the wrapper writes into the folder.
func checkFiles(r *report, path string, files map[string]string) {
	for _, name := range sortedKeys(files) {
		at := child(path, shown(name))
		if !insideFolder(name) || strings.Contains(name, `\`) {
			r.add(at, "is not a path inside the folder; write it like config/server.cfg, "+
				`with no placeholder, no .. or \ and no / at either end`)
			continue
		}
		for dir := pathpkg.Dir(name); dir != "."; dir = pathpkg.Dir(dir) {
			if _, ok := files[dir]; ok {
				r.add(at, "is under %.70q, which is a file too; rename one of them", dir)
			}
		}
	}
}

// insideFolder reports whether name is a clean path that starts at the folder's top and stays below it.
func insideFolder(name string) bool {
	tooLong := func(part string) bool { return len(part) > maxFileName }
	return fs.ValidPath(name) && name != "." && len(name) <= maxPath &&
		!slices.ContainsFunc(strings.Split(name, "/"), tooLong) &&
		!strings.ContainsFunc(name, isControl) && !bracedWord.MatchString(name)
}

func completeFolder(r *report, path string, f *providers.Folder) {
	if f == nil {
		return
	}
	if at := path + ".snapshot_every"; !r.given(at) {
		f.SnapshotEvery = wire.Duration(5 * time.Minute)
	} else if every := f.SnapshotEvery.Std(); every != 0 && every < time.Second {
		r.add(at, "is %s; give at least 1s, or 0s for no snapshot until the game stops", every)
	}
	for i, pattern := range f.Exclude {
		checkExclude(r, item(path+".exclude", i), pattern)
	}
	for i, line := range f.BeforeSnapshot {
		checkConsoleLine(r, item(path+".before_snapshot", i), line)
	}
	for i, line := range f.AfterSnapshot {
		checkConsoleLine(r, item(path+".after_snapshot", i), line)
	}
	checkPattern(r, path+".saved", f.Saved)
	if len(f.BeforeSnapshot) > 0 || r.faulty[path+".before_snapshot"] {
		return
	}
	const needsBefore = "needs before_snapshot; give the console lines that make the game save, or remove it"
	if f.Saved != "" {
		r.add(path+".saved", needsBefore)
	}
	if len(f.AfterSnapshot) > 0 {
		r.add(path+".after_snapshot", needsBefore)
	}
}

func checkExclude(r *report, path, pattern string) {
	switch _, err := pathpkg.Match(pattern, ""); {
	case err != nil:
		r.add(path, `%.70q is not a valid pattern; close each [, and put \ before one that is part of a name`, pattern)
	case strings.Contains(pattern, "**"):
		r.add(path, "has **, which is not supported; "+
			"write *.log for a name at any depth, or logs/ for a whole directory")
	case strings.HasPrefix(pattern, "!"):
		r.add(path, `starts with !, and exceptions are not supported; `+
			`list only what is left out, or write \! for a name`)
	case !insideFolder(strings.TrimSuffix(pattern, "/")):
		r.add(path, "%.70q can match nothing in the folder; write it like *.log or world/cache, "+
			"with no placeholder, no .. and no / or ./ at the start", pattern)
	}
}

// checkOwnerUploads can only judge a profile whose build is in the same file.
func checkOwnerUploads(r *report, path, build string, builds []providers.Build) {
	i := slices.IndexFunc(builds, func(b providers.Build) bool { return b.Name == build })
	if i >= 0 && (builds[i].Wrap == nil || builds[i].Wrap.Folder == nil) {
		r.warn(path, "has no effect, since the build %q keeps no folder; give that wrap.folder, or remove this", build)
	}
}
