//go:build unix

// Package docs_test holds the manual to the product: it runs each page's commands, and follows its links.
//
// The sh blocks of a page are one session. A comment on the line before a block changes that:
//
//	<!-- given: SHELL -->       runs first, for what the text takes for granted
//	<!-- run by: TestName -->   that test runs the block
//	<!-- not run: WHY -->       only its commands, flags and make targets are checked to exist
package docs_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

var blockPattern = regexp.MustCompile("(?s)(?:<!-- (given|run by|not run): ([^\n]*) -->\n *)?```sh\n(.*?)```")

// terminal stands in for the person: it opens another terminal for `dev`, and keeps the bots few and brief.
//
// Every `dev` has the same ports for its games, so each is told that it last gave out one of its session's own.
// A build has the tag of `make build`, or it would compile and link worldtree a second time.
const terminal = `
set -eo pipefail
trap 'kill 0' EXIT
elsewhere() {
  mkdir -p .worldtree/run/ports && printf $LAST_DEV_PORT > .worldtree/run/ports/last-of-7500-7999
  "$@" &
  until curl -sf -o /dev/null "$WORLDTREE_URL/readyz"; do kill -0 $!; sleep 0.1; done
}
make() { [[ $1 == run ]] && elsewhere command make -s -C "$CHECKOUT" run ARGS="--listen $LISTEN --data $PWD/.worldtree"; }
worldtree() {
  case $1 in
    dev) elsewhere command worldtree "$@" --listen "$LISTEN" ;;
    serve) command worldtree "$@" --listen "$LISTEN" ;;
    bots) command worldtree "$@" -n 5 --duration 2s ;;
    *) command worldtree "$@" ;;
  esac
}
bin/worldtree() { worldtree "$@"; }
go() { [[ "$1 $2" == "build -o" ]] && command go -C "$CHECKOUT" build -tags grpcnotrace -o "$PWD/$3" "${@:4}"; }
curl() { command curl --fail --no-progress-meter "$@"; }
`

func checkout(t *testing.T) string {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	return root
}

// filesEndingIn returns the text of every such file, by its path in the checkout.
func filesEndingIn(t *testing.T, suffix string) map[string]string {
	root, found := os.DirFS(".."), map[string]string{}
	require.NoError(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // another test's scratch file has gone
		}
		if name := entry.Name(); entry.IsDir() && path != "." && (name == "node_modules" || name[0] == '.' || name == "dist") {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) {
			text, err := fs.ReadFile(root, path)
			found[path] = string(text)
			return err
		}
		return nil
	}))
	return found
}

var makeBuild = sync.OnceValues(exec.Command("make", "-C", "..", "build").CombinedOutput)

// build returns the path of the worldtree binary.
func build(t *testing.T) string {
	for _, program := range []string{"bash", "make", "curl", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	out, err := makeBuild()
	require.NoError(t, err, "%s", out)
	return filepath.Join(checkout(t), "bin", "worldtree")
}

func TestTheCommandsOfEachPageRun(t *testing.T) {
	t.Parallel()
	worldtree := build(t)
	tests := strings.Join(slices.Collect(maps.Values(filesEndingIn(t, "_test.go"))), "")
	var sessions sync.WaitGroup
	defer sessions.Wait()
	busy := make(chan struct{}, runtime.GOMAXPROCS(0))
	for path, text := range filesEndingIn(t, ".md") {
		var script strings.Builder
		for _, block := range blockPattern.FindAllStringSubmatch(text, -1) {
			switch note, detail, commands := block[1], block[2], block[3]; note {
			case "given":
				script.WriteString(detail + "\n" + commands)
			case "":
				script.WriteString(commands)
			case "run by":
				assert.True(t, strings.Contains(tests, "\nfunc "+detail+"("), "%s names no test: %s", path, detail)
			}
		}
		if script.Len() == 0 {
			continue
		}
		sessions.Go(func() {
			// check-game waits for 20 s and costs little, so those sessions all begin at once.
			if !strings.Contains(script.String(), "check-game") {
				busy <- struct{}{}
				defer func() { <-busy }()
			}
			t.Run(path, func(t *testing.T) { session(t, worldtree, script.String()) })
		})
	}
}

var (
	portPattern = regexp.MustCompile(`\b7[4-6]\d\d(-7\d{3})?\b|\b7701\b`)
	// The sessions' ports are below those of outgoing connections, and apart from other packages'.
	firstPort                 = 3400 + 300*rand.Int32N(6)
	portsTaken, sessionsBegun atomic.Int32
)

// withOwnPorts replaces each port in a script, and each range, with one that no other session has.
// It also returns the address that then stands for the manager's.
func withOwnPorts(script string) (moved, listen string) {
	own := map[string]string{}
	move := func(ports string) string {
		if own[ports] == "" && strings.Contains(ports, "-") {
			last := firstPort + portsTaken.Add(20)
			own[ports] = fmt.Sprint(last-19, "-", last)
		} else if own[ports] == "" {
			own[ports] = fmt.Sprint(firstPort + portsTaken.Add(1))
		}
		return own[ports]
	}
	return portPattern.ReplaceAllStringFunc(script, move), "127.0.0.1:" + move("7400")
}

func session(t *testing.T, worldtree, script string) {
	for use, program := range map[string]string{"godot ": "godot", "--game minetest": "/usr/lib/minetest/minetestserver"} {
		if _, err := exec.LookPath(program); err != nil && strings.Contains(script, use) {
			t.Skipf("%s is not installed", program)
		}
	}
	dir := t.TempDir()
	bin, done := filepath.Join(dir, "bin"), filepath.Join(dir, "done")
	require.NoError(t, os.Symlink(filepath.Join(checkout(t), "sdk"), filepath.Join(dir, "sdk")))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(checkout(t), "examples"))))
	require.NoError(t, os.Mkdir(bin, 0o700))
	require.NoError(t, os.Symlink(worldtree, filepath.Join(bin, "worldtree")))
	script, listen := withOwnPorts(script)
	lastDevPort := 7540 + 15*(sessionsBegun.Add(1)%16) // other packages' tests begin at 7500, and above 7800
	database, redis := stores.Database(t), stores.RealRedis(t)
	script = regexp.MustCompile(`postgres://localhost\S*`).ReplaceAllLiteralString(script, "'"+database+"'")
	script = regexp.MustCompile(`redis://localhost\S*`).ReplaceAllLiteralString(script, "'"+redis+"'")

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	sh := exec.CommandContext(ctx, "bash", "-c", fmt.Sprintf("%s\n%s\ntouch %q", terminal, script, done))
	sh.Dir, sh.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	sh.Cancel = func() error { return syscall.Kill(-sh.Process.Pid, syscall.SIGTERM) }
	sh.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "CHECKOUT="+checkout(t), "TMPDIR="+dir,
		"LISTEN="+listen, fmt.Sprint("LAST_DEV_PORT=", lastDevPort),
		"WORLDTREE_TOKEN=", "WORLDTREE_URL=http://"+listen, "WORLDTREE_SECRET="+strings.Repeat("manual", 6),
		"WORLDTREE_DATABASE_URL="+database, "WORLDTREE_REDIS_URL="+redis)
	out, _ := sh.CombinedOutput() // it ends its own process group, and this waits for all of them
	require.FileExists(t, done, "%s", out)
}

var (
	makePattern    = regexp.MustCompile("(?m)(?:^|`|\\$\\(|[|&] )make ([a-z][a-z-]+)(?:[ `]|$)")
	commandPattern = regexp.MustCompile("(?:`|\\$\\(|[|&] |```sh\n)worldtree ([a-z][a-z-]+(?: [a-z]+\\b)?)([^`|\n#)]*)")
	quotedPattern  = regexp.MustCompile(`'[^']*'|"[^"]*"?`)
	flagPattern    = regexp.MustCompile(`--[a-z][a-z-]+`)
)

func TestEveryCommandFlagAndTargetExists(t *testing.T) {
	t.Parallel()
	worldtree := build(t)
	makefile, err := os.ReadFile("../Makefile")
	require.NoError(t, err)
	helps := map[string]string{}
	for path, text := range filesEndingIn(t, ".md") {
		for _, use := range makePattern.FindAllStringSubmatch(text, -1) {
			require.Regexp(t, "(?m)^"+use[1]+":", string(makefile), "%s: make %s", path, use[1])
		}
		for _, use := range commandPattern.FindAllStringSubmatch(text, -1) {
			if _, known := helps[use[1]]; !known {
				out, _ := exec.Command(worldtree, append([]string{"help"}, strings.Fields(use[1])...)...).CombinedOutput()
				helps[use[1]] = string(out)
			}
			require.Contains(t, helps[use[1]], "Usage:\n  worldtree "+strings.Fields(use[1])[0], "%s: worldtree %s", path, use[1])
			own, _, _ := strings.Cut(quotedPattern.ReplaceAllString(use[2], ""), " -- ")
			for _, flag := range flagPattern.FindAllString(own, -1) {
				require.Contains(t, helps[use[1]], flag, "%s: worldtree %s", path, use[1])
			}
		}
	}
}

var (
	codePattern        = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	linkPattern        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	headingPattern     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuationPattern = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	all := filesEndingIn(t, ".md")
	for path, text := range all {
		text = codePattern.ReplaceAllString(text, "code")
		for _, link := range linkPattern.FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(filepath.Join("..", target)); err != nil {
				t.Errorf("%s links to %s, which is missing", path, target)
			} else if link[2] != "" && !anchors(all[target])[link[2]] {
				t.Errorf("%s links to %s#%s, which is no heading", path, target, link[2])
			}
		}
	}
}

func anchors(page string) map[string]bool {
	found := map[string]bool{}
	for _, heading := range headingPattern.FindAllStringSubmatch(page, -1) {
		found[strings.ReplaceAll(punctuationPattern.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
	}
	return found
}
