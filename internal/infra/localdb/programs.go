package localdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrNoPostgres means that PostgreSQL is not installed and could not be downloaded.
var ErrNoPostgres = errors.New("PostgreSQL was not found")

const oldestMajor = 14

var (
	versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

	packagePlaces = []string{
		"/usr/lib/postgresql/*/bin",                      // Debian, Ubuntu
		"/usr/pgsql-*/bin",                               // RHEL
		"/usr/lib/postgresql*/bin",                       // SUSE
		"/usr/libexec/postgresql*",                       // Alpine
		"/usr/local/pgsql/bin",                           // built from source
		"/opt/homebrew/opt/postgresql*/bin",              // Homebrew
		"/usr/local/opt/postgresql*/bin",                 // Homebrew on Intel
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin", // Homebrew on Linux
		"/Applications/Postgres.app/Contents/Versions/*/bin",
		`C:\Program Files\PostgreSQL\*\bin`,
	}
)

// CheckPostgres reports why a new cluster could not be started for want of programs, if so.
func CheckPostgres(ctx context.Context) error {
	a, err := accountFor("")
	if err != nil {
		return err
	}
	p := &Postgres{account: a, options: PostgresOptions{Log: slog.New(slog.DiscardHandler)}}
	_, err = p.findPrograms(ctx, 0)
	return err
}

// findPrograms returns a folder with postgres and initdb of the given major version, or of any if it is 0.
func (p *Postgres) findPrograms(ctx context.Context, major int) (string, error) {
	places := p.options.Programs
	if places == nil {
		places = usualPlaces()
	}
	var notes []string
	for _, place := range places {
		bin, err := p.check(place, major)
		if err == nil {
			return bin, nil
		}
		if !errors.Is(err, exec.ErrNotFound) && !slices.Contains(notes, err.Error()) {
			notes = append(notes, err.Error())
		}
	}
	bin, err := p.download(ctx, major)
	if err == nil {
		return bin, nil
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	notes = append(notes, "downloading it failed: "+err.Error())
	remedy := "install it (`apt install postgresql`, `dnf install postgresql-server`, `brew install postgresql@17`, " +
		"or the Windows installer from postgresql.org)"
	if major != 0 {
		remedy = fmt.Sprintf("%s was made by PostgreSQL %d, so install that version", p.dir, major)
	}
	return "", fmt.Errorf("%w: %s, or set WORLDTREE_DATABASE_URL\n  %s",
		ErrNoPostgres, remedy, strings.Join(notes, "\n  "))
}

func usualPlaces() []string {
	places := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range packagePlaces {
		found, _ := filepath.Glob(pattern)
		slices.Reverse(found) // newest first
		places = append(places, found...)
	}
	return slices.DeleteFunc(places, func(place string) bool { return !filepath.IsAbs(place) })
}

// check returns the real folder of the postgres in place, if it is complete and of the right version.
func (p *Postgres) check(place string, major int) (string, error) {
	program, err := exec.LookPath(filepath.Join(place, "postgres"))
	if err != nil {
		return "", exec.ErrNotFound
	}
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return "", err
	}
	bin := filepath.Dir(program)
	if _, err := exec.LookPath(filepath.Join(bin, "initdb")); err != nil {
		return "", fmt.Errorf("%s has no initdb beside it", program)
	}
	out, err := p.account.command(program, "--version").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be run by %s: %w", program, p.account, err)
	}
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return "", fmt.Errorf("%s does not say its version", program)
	}
	found, _ := strconv.Atoi(string(match[1]))
	if found < oldestMajor {
		return "", fmt.Errorf("%s is version %d, and %d is the oldest that will do", program, found, oldestMajor)
	}
	if major != 0 && found != major {
		return "", fmt.Errorf("%s is version %d", program, found)
	}
	return bin, nil
}
