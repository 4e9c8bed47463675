// Command dist builds the release archives. It runs in the repository's root:
//
//	go run ./internal/tools/dist [-version v1.2.0] [-o dist] [OS/ARCH ...]
//
// It needs only Go, since users run it to install. GoReleaser would have them build over 300 modules first, and
// could not gather the licences or leave out what git does not track.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	allTargets = []target{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}
	// A version goes into file names and the linker's flags.
	versionPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+-]{0,99}$`)
)

func main() {
	r := release{root: "."}
	flag.StringVar(&r.version, "version", "", "the version to stamp (default what git describe says)")
	flag.StringVar(&r.out, "o", "dist", "the folder to write to")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, r, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, r release, args []string) error {
	targets, err := parseTargets(args)
	if err != nil {
		return err
	}
	if r.version == "" {
		if r.version, err = r.output(ctx, nil, "git", "describe", "--tags", "--always", "--dirty"); err != nil {
			return errors.Join(errors.New("git does not know the version; give one, such as VERSION=v1.2.0"), err)
		}
	}
	if !versionPattern.MatchString(r.version) {
		return fmt.Errorf("%q is not a version; use letters, digits, ., + and -, such as VERSION=v1.2.0", r.version)
	}
	r.time = r.commitTime(ctx)
	for _, t := range targets {
		if err := r.write(ctx, t); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		fmt.Println(r.archivePath(t))
	}
	return r.writeChecksums()
}

func parseTargets(args []string) (targets []target, err error) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(args, " "), ",", " ")) {
		if !slices.Contains(allTargets, target(word)) {
			return nil, fmt.Errorf("%q is not a target; choose from %s",
				word, strings.Trim(fmt.Sprint(allTargets), "[]"))
		}
		targets = append(targets, target(word))
	}
	if targets == nil {
		return allTargets, nil
	}
	return targets, nil
}

// commitTime dates the archives' files, so that one commit always gives the same bytes.
func (r release) commitTime(ctx context.Context) time.Time {
	text, _ := r.output(ctx, nil, "git", "log", "-1", "--format=%ct")
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Now().UTC().Truncate(time.Second)
}
