package checkgame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/host/wrapper"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// maxMatched bounds the lines that one step shows.
const maxMatched = 20

// wrappedStep is one for a game that the wrapper runs. It is left out of a build that lacks what it checks.
type wrappedStep struct {
	name, needs, section string
	applies              func(*providers.Wrap) bool
	run                  func(*wrappedCheck) (string, error)
}

func always(*providers.Wrap) bool        { return true }
func announces(w *providers.Wrap) bool   { return w.Console.Announce != "" }
func keepsFolder(w *providers.Wrap) bool { return w.Folder != nil }

var wrappedSteps = []wrappedStep{
	{"ready", "", "ready", always, (*wrappedCheck).start},
	{"players", "ready", "players", always, (*wrappedCheck).players},
	{"announce", "ready", "console", announces, (*wrappedCheck).announce},
	{"snapshot", "ready", "folder", keepsFolder, (*wrappedCheck).snapshot},
	{"stop", "ready", "stop", always, (*wrappedCheck).stop},
	{"folder", "stop", "folder", keepsFolder, (*wrappedCheck).folder},
}

// WrappedSteps names the steps for a wrapped build, in their order.
func WrappedSteps(b providers.Build) (names []string) {
	for _, s := range wrappedSteps {
		if s.applies(b.Wrap) {
			names = append(names, s.name)
		}
	}
	return names
}

// wrappedCheck runs a game as the wrapper would, with no manager.
type wrappedCheck struct {
	Options
	ctx    context.Context
	launch wrapper.Launch
	game   *wrapper.Game

	mu      sync.Mutex
	matched []Match
}

func runWrapped(ctx context.Context, o Options, dir string, ports map[string]int, report func(Result)) error {
	c := &wrappedCheck{Options: o, ctx: ctx}
	c.launch = wrapper.Launch{
		Build: o.Build, Folder: dir, Bind: host, Map: o.Map, MaxPlayers: o.MaxPlayers, Ports: ports,
		Stdout: io.Discard, Stderr: io.Discard, Log: slog.New(slog.DiscardHandler), Matched: c.record,
	}
	defer func() {
		if c.game != nil {
			c.game.Stop(min(o.Drain, time.Second))
		}
	}()
	wanted := slices.Clone(o.Only)
	for _, s := range slices.Backward(wrappedSteps) {
		if slices.Contains(wanted, s.name) {
			wanted = append(wanted, s.needs)
		}
	}
	passed := map[string]bool{"": true}
	for _, s := range wrappedSteps {
		if !s.applies(o.Build.Wrap) || len(wanted) > 0 && !slices.Contains(wanted, s.name) {
			continue
		}
		result, err := c.take(s, passed[s.needs])
		if err != nil {
			return err
		}
		passed[s.name] = result.Outcome == Passed
		report(result)
	}
	return nil
}

func (c *wrappedCheck) record(key, line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.matched) < maxMatched {
		c.matched = append(c.matched, Match{key, line})
	}
}

func (c *wrappedCheck) take(s wrappedStep, mayRun bool) (Result, error) {
	if !mayRun {
		return Result{Step: s.name, Outcome: NotRun, Detail: "it needs " + s.needs + " to pass"}, nil
	}
	detail, err := s.run(c)
	if c.ctx.Err() != nil {
		return Result{}, c.ctx.Err()
	}
	c.mu.Lock()
	result := Result{Step: s.name, Outcome: Passed, Detail: detail, Matched: c.matched}
	c.matched = nil
	c.mu.Unlock()
	if why, ok := errors.AsType[notRun](err); ok {
		result.Outcome, result.Detail = NotRun, string(why)
	} else if f, ok := errors.AsType[*Fault](err); ok {
		result.Outcome, result.Fault, f.See = Failed, f, "docs/your-game.md#"+s.section
		if c.game != nil {
			lines := c.game.LastLines()
			f.Output = strings.Join(lines[max(len(lines)-12, 0):], "\n")
		}
	} else if err != nil {
		return Result{}, err
	}
	return result, nil
}

func (c *wrappedCheck) start() (string, error) {
	began := time.Now()
	game, err := wrapper.Start(c.launch)
	if err != nil {
		return "", fault("", "the game to start", err.Error(), "Correct the build's command, dir or files.")
	}
	c.game = game
	c.game.Allocate(map[string]string{wire.KeyMap: c.Map})
	select {
	case <-game.Ready():
		return fmt.Sprintf("at %s after %s", c.address(), time.Since(began).Round(10*time.Millisecond)), nil
	case <-game.Ended():
		return "", fault("", "the game to stay up", game.Stop(c.Drain).Reason, "Correct the build's command or files.")
	case <-time.After(c.StartTimeout):
		return "", fault("", "the sign that wrap.ready names", game.Awaited()+" within "+c.StartTimeout.String(),
			"Make wrap.ready match what the game does once players can connect, or raise the profile's start_timeout.")
	case <-c.ctx.Done():
		return "", c.ctx.Err()
	}
}

func (c *wrappedCheck) address() string { return c.Build.Connection(host, c.launch.Ports).URL }

// players has a client, or a person, come and go.
func (c *wrappedCheck) players() (string, error) {
	if c.Build.CountsConnections() {
		return "", notRun("the build has no wrap.players, so the gateway counts its connections")
	}
	if c.Build.Wrap.Players == (providers.PlayerCount{}) {
		return "", fault("", "a way to count players", "the build has no wrap.players",
			"Give it joined and left, query or agones, or a gateway, or the world falls asleep under its players.")
	}
	leave, skipped, err := c.connect()
	if err != nil {
		return "", err
	}
	defer leave()
	came, err := c.awaitPlayers(skipped, func(count int) bool { return count > 0 })
	if err != nil {
		return "", orFault(err, "a player to be counted", "nobody was",
			"Make wrap.players match what the game does at a join.")
	}
	how := "left"
	if c.Build.Wrap.Console.Kick != "" && len(came.Names) > 0 {
		how = "was kicked"
		if err := c.game.Kick(c.ctx, came.Names[0], "check-game"); err != nil {
			return "", fault("", "the console to take a kick", err.Error(), "Correct wrap.console.")
		}
	} else {
		leave()
	}
	if _, err := c.awaitPlayers(skipped, func(count int) bool { return count < came.Count }); err != nil {
		return "", orFault(err, "the count to fall once the player "+how, "it stayed",
			"Make wrap.players match every way of leaving, a timeout and a kick too.")
	}
	return fmt.Sprintf("%s came and %s", cmp.Or(strings.Join(came.Names, ", "), "a player"), how), nil
}

var errTimeout = errors.New("the wait timed out")

func orFault(err error, expected, came, remedy string) error {
	if errors.Is(err, errTimeout) {
		return fault("", expected, came, remedy)
	}
	return err
}

// connect starts the client, or asks a person to. skipped is closed if they will not.
func (c *wrappedCheck) connect() (leave func(), skipped <-chan struct{}, _ error) {
	if len(c.Client) == 0 {
		c.Tell("Connect to " + c.address() + " with the game's client, or press Enter to skip this step.")
		answered := make(chan struct{})
		go func() {
			_, _ = c.Answers.Read(make([]byte, 256))
			close(answered)
		}()
		return sync.OnceFunc(func() {
			if c.game.Players().Count > 0 {
				c.Tell("You are counted. Now leave the game.")
			}
		}), answered, nil
	}
	args := c.clientCommand(c.launch.Ports, "")
	client := exec.Command(args[0], args[1:]...)
	if err := client.Start(); err != nil {
		return nil, nil, fmt.Errorf("the client: %w", err)
	}
	return sync.OnceFunc(func() {
		_ = client.Process.Signal(syscall.SIGTERM) // it may have ended, and else the kill follows
		defer time.AfterFunc(c.Timeout, func() { _ = client.Process.Kill() }).Stop()
		_ = client.Wait()
	}), nil, nil
}

func (c *wrappedCheck) awaitPlayers(skipped <-chan struct{}, enough func(count int) bool) (wire.Unticketed, error) {
	for timeout := time.After(c.StartTimeout); ; {
		players := c.game.Players()
		if enough(players.Count) {
			return players, nil
		}
		select {
		case <-c.game.PlayersChanged():
		case <-c.game.Ended():
			return players, fault("", "the game to stay up", c.game.Stop(c.Drain).Reason, "See its output.")
		case <-skipped:
			return players, notRun("nobody connected; do so when you are asked to, or give --client")
		case <-timeout:
			return players, errTimeout
		case <-c.ctx.Done():
			return players, c.ctx.Err()
		}
	}
}

func (c *wrappedCheck) announce() (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.Timeout)
	defer cancel()
	for range 2 { // a line is sent only once the one before it has been taken
		if err := c.game.Announce(ctx, "worldtree is checking this game"); err != nil {
			return "", fault("", "the console to take a line", err.Error(), "Correct wrap.console.")
		}
	}
	return "the console takes its line", nil
}

func (c *wrappedCheck) snapshot() (string, error) {
	release, err := c.game.Hold(c.ctx)
	if err != nil {
		return "", fault("", "the game to hold still for a snapshot", err.Error(),
			"Correct wrap.folder.before_snapshot and saved.")
	}
	release()
	if len(c.Build.Wrap.Folder.AfterSnapshot) > 0 {
		return "the console takes its save commands", nil
	}
	return "it can be paused while its files are copied", nil
}

func (c *wrappedCheck) stop() (string, error) {
	began := time.Now()
	if exit := c.game.Stop(c.Drain); exit.Reason != "" {
		return "", fault("", "the game to save and exit when it is asked to", exit.Reason,
			"Give wrap.stop the signal or the console line that the game takes for that.")
	}
	return "it exits in " + time.Since(began).Round(10*time.Millisecond).String(), nil
}

// folder starts the game again on what a snapshot would keep.
func (c *wrappedCheck) folder() (string, error) {
	kept, keptErr := snapshot.Scan(c.launch.Folder, wrapper.FilterOf(c.Build))
	all, err := snapshot.Scan(c.launch.Folder, snapshot.Filter{})
	if err := errors.Join(keptErr, err); err != nil {
		return "", err
	}
	files, stays := 0, map[string]bool{}
	for _, e := range kept {
		stays[e.Path] = true
		if e.Mode.IsRegular() {
			files++
		}
	}
	if files == 0 {
		return "", fault("", "the game's world to be in its folder", "it wrote no file there that is kept",
			"Point the game to {folder} in its command, env, dir or files, and check wrap.folder.exclude.")
	}
	for _, e := range all {
		if !stays[e.Path] {
			_ = os.RemoveAll(c.launch.Folder + "/" + e.Path) // if it stays, the check is only milder
		}
	}
	if _, err := c.start(); err != nil {
		return "", err
	}
	return fmt.Sprintf("it starts again from its %d files (%d KiB)", files, (snapshot.Size(kept)+1023)>>10), nil
}
