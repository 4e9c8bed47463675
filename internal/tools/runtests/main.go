// Command runtests is `make test`: it runs go test with one PostgreSQL and one Redis for all
// packages, and says what failed and what was skipped.
//
//	runtests [-no-skips] [-no-race] -- PACKAGE... [go test flags]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

// uninstrumented are libraries that only compute over their callers' bytes, ten times more slowly under the race
// detector.
var uninstrumented = []string{
	"compress/...", "regexp/...", "golang.org/x/crypto/...", "github.com/klauspost/compress/...",
	"github.com/restic/chunker",
}

func main() {
	noSkips := flag.Bool("no-skips", false, "fail if a test is skipped")
	noRace := flag.Bool("no-race", false, "leave out the race detector")
	flag.Parse()
	// Ctrl-C ends go test, after which this program still reports and cleans up.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)

	r := newReport(os.Stdout)
	err := errors.Join(run(r, !*noRace, flag.Args()), stores.Close())
	if !r.finish(err, *noSkips) {
		os.Exit(1)
	}
}

func run(r *report, race bool, args []string) error {
	args, err := onlyTested(args)
	if err != nil {
		return err
	}
	storesEnv, err := stores.Share()
	if err != nil {
		return err
	}
	// Many tests wait for real processes, so more packages run at once than there are processors.
	// make vet does the vetting.
	parallel := fmt.Sprint("-p=", runtime.GOMAXPROCS(0)+2)
	flags := []string{"test", "-json", "-count=1", "-vet=off", "-timeout=20m", parallel}
	// Go links a test again for each run, which takes longer than most do, unless it is told to keep the binary.
	flags = append(flags, "-o", filepath.Join(".tools", "tests")+string(filepath.Separator), "-ldflags=-s -w")
	if race && canRace() {
		flags = append(flags, "-race")
		for _, pattern := range uninstrumented {
			flags = append(flags, "-gcflags="+pattern+"=-race=false")
		}
		// Each program would sleep for a second at its exit, and spend a fifth of its time collecting garbage.
		storesEnv = append(storesEnv, "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"), "GOGC=400")
	} else if race {
		r.notes = append(r.notes, "the race detector: it needs cgo and a C compiler")
	}
	cmd := exec.Command("go", append(flags, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), storesEnv...), os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := errors.Join(r.read(events), cmd.Wait()); err != nil {
		return fmt.Errorf("go test: %w", err)
	}
	return nil
}

// onlyTested replaces the patterns that args begin with by those of their packages that have tests.
// The kept binaries are named after their folders, and go test refuses two of one name even if neither has a test.
func onlyTested(args []string) ([]string, error) {
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if end < 0 {
		end = len(args)
	}
	const format = "-f={{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}"
	list := exec.Command("go", append([]string{"list", format}, args[:end]...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err == nil && len(out) == 0 {
		err = errors.New("none of them has a test")
	}
	if err != nil {
		return nil, fmt.Errorf("list the packages: %w", err)
	}
	return append(strings.Fields(string(out)), args[end:]...), nil
}

func canRace() bool {
	out, err := exec.Command("go", "env", "CGO_ENABLED", "CC").Output()
	values := strings.Fields(string(out))
	if err != nil || len(values) < 2 || values[0] != "1" {
		return false
	}
	_, err = exec.LookPath(values[1])
	return err == nil
}
