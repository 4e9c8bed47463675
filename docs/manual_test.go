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
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

var blockPattern = regexp.MustCompile("(?s)(?:<!-- (given|run by|not run): ([^\n]*) -->\n *)?```sh\n(.*?)```")

// terminal stands in for the person: it opens another terminal for `dev`, takes a free port, and keeps the bots few and brief.
const terminal = `
set -eo pipefail
trap 'kill 0' EXIT
elsewhere() { "$@" & until curl -sf -o /dev/null "$WORLDTREE_URL/readyz"; do kill -0 $!; sleep 0.1; done; }
make() { [[ $1 == run ]] && elsewhere command make -s -C "$CHECKOUT" run ARGS="--listen $LISTEN --data $PWD/data"; }
worldtree() {
  case $1 in
    dev) elsewhere command worldtree "$@" --listen "$LISTEN" ;;
    serve) command worldtree "$@" --listen "$LISTEN" ;;
    bots) command worldtree "$@" -n 5 --duration 1s ;;
    *) command worldtree "$@" ;;
  esac
}
bin/worldtree() { worldtree "$@"; }
go() { [[ "$1 $2" == "build -o" ]] && command go -C "$CHECKOUT" build -o "$PWD/$3" "${@:4}"; }
curl() { command curl --fail --no-progress-meter "$@"; }
`

func checkout(t *testing.T) string {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	return root
}

// pages returns the text of every page, by its path in the checkout.
func pages(t *testing.T) map[string]string {
	root, found := checkout(t), map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // another test's scratch file has gone
		}
		if name := entry.Name(); entry.IsDir() && path != root && (name == "node_modules" || name[0] == '.' || name == "dist") {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			text, err := os.ReadFile(path)
			found[strings.TrimPrefix(path, root+"/")] = string(text)
			return err
		}
		return nil
	}))
	return found
}

func build(t *testing.T) string {
	for _, program := range []string{"bash", "make", "curl", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	out, err := exec.Command("make", "-C", checkout(t), "build").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(checkout(t), "bin")
}

func TestTheCommandsOfEachPageRun(t *testing.T) {
	bin := build(t)
	for path, text := range pages(t) {
		var script strings.Builder
		for _, block := range blockPattern.FindAllStringSubmatch(text, -1) {
			switch note, detail, commands := block[1], block[2], block[3]; note {
			case "given":
				script.WriteString(detail + "\n" + commands)
			case "":
				script.WriteString(commands)
			case "run by":
				require.NoError(t, exec.Command("grep", "-rq", "--include=*_test.go", "^func "+detail+"(", checkout(t)).Run(), "%s names no test: %s", path, detail)
			}
		}
		if script.Len() > 0 {
			t.Run(path, func(t *testing.T) { session(t, bin, script.String()) })
		}
	}
}

func session(t *testing.T, bin, script string) {
	for use, program := range map[string]string{"godot ": "godot", "--game minetest": "/usr/lib/minetest/minetestserver"} {
		if _, err := exec.LookPath(program); err != nil && strings.Contains(script, use) {
			t.Skipf("%s is not installed", program)
		}
	}
	dir := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(checkout(t), "sdk"), filepath.Join(dir, "sdk")))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(checkout(t), "examples"))))
	require.NoError(t, os.Symlink(bin, filepath.Join(dir, "bin")))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	listen, database, redis, done := free.Addr().String(), stores.Database(t), stores.RealRedis(t), filepath.Join(dir, "done")
	script = regexp.MustCompile(`postgres://localhost\S*`).ReplaceAllLiteralString(script, "'"+database+"'")
	script = regexp.MustCompile(`redis://localhost\S*`).ReplaceAllLiteralString(script, "'"+redis+"'")
	script = strings.ReplaceAll(script, "127.0.0.1:7400", listen)

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	sh := exec.CommandContext(ctx, "bash", "-c", fmt.Sprintf("%s\n%s\ntouch %q", terminal, script, done))
	sh.Dir, sh.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	sh.Cancel = func() error { return syscall.Kill(-sh.Process.Pid, syscall.SIGTERM) }
	sh.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "CHECKOUT="+checkout(t), "LISTEN="+listen, "TMPDIR="+dir, "WORLDTREE_TOKEN=",
		"WORLDTREE_URL=http://"+listen, "WORLDTREE_DATABASE_URL="+database, "WORLDTREE_REDIS_URL="+redis, "WORLDTREE_SECRET="+strings.Repeat("manual", 6))
	out, _ := sh.CombinedOutput() // it ends its own process group, and this waits for all of them
	require.FileExists(t, done, "%s", out)
}

func TestEveryCommandFlagAndTargetExists(t *testing.T) {
	worldtree := filepath.Join(build(t), "worldtree")
	makefile, err := os.ReadFile("../Makefile")
	require.NoError(t, err)
	helps := map[string]string{}
	for path, text := range pages(t) {
		for _, use := range regexp.MustCompile("(?m)(?:^|`|\\$\\(|[|&] )make ([a-z][a-z-]+)(?:[ `]|$)").FindAllStringSubmatch(text, -1) {
			require.Regexp(t, "(?m)^"+use[1]+":", string(makefile), "%s: make %s", path, use[1])
		}
		for _, use := range regexp.MustCompile("(?:`|\\$\\(|[|&] |```sh\n)worldtree ([a-z][a-z-]+(?: [a-z]+\\b)?)([^`|\n#)]*)").FindAllStringSubmatch(text, -1) {
			if _, known := helps[use[1]]; !known {
				out, _ := exec.Command(worldtree, append([]string{"help"}, strings.Fields(use[1])...)...).CombinedOutput()
				helps[use[1]] = string(out)
			}
			require.Contains(t, helps[use[1]], "Usage:\n  worldtree "+strings.Fields(use[1])[0], "%s: worldtree %s", path, use[1])
			own, _, _ := strings.Cut(regexp.MustCompile(`'[^']*'|"[^"]*"?`).ReplaceAllString(use[2], ""), " -- ")
			for _, flag := range regexp.MustCompile(`--[a-z][a-z-]+`).FindAllString(own, -1) {
				require.Contains(t, helps[use[1]], flag, "%s: worldtree %s", path, use[1])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		text = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(text, "code")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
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
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		found[strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
	}
	return found
}
