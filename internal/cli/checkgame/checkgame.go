// Package checkgame runs a game server through its life, and says what it got wrong.
// It plays the manager's side of the link, and needs no stores.
package checkgame

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/providers"
)

const (
	host = "127.0.0.1"
	// MinDrain leaves a game time for its saves, whose answers are slow on purpose.
	MinDrain = 5 * time.Second
)

// Options say what to check, and how.
type Options struct {
	// Build needs only its Command. A port named game is added if it has none.
	// One whose players bring no ticket is complete, and has steps of its own.
	Build     providers.Build
	Zone, Map string
	// MaxPlayers is for a wrapped build.
	MaxPlayers int

	// Players come by Client, a command, or else by Protocol, one of Protocols.
	// With neither, a person is told where to connect, and answers questions a line at a time.
	Client   []string
	Protocol string
	Tell     func(string)
	Answers  io.Reader

	// Only narrows the check to these steps and those that they need.
	Only []string
	// Timeout is for a reaction, StartTimeout for a program's start or a person, and Drain for the last saves.
	Timeout, StartTimeout, Drain time.Duration
	// FirstPort is where the search for free ports begins. If it is 0, one is picked.
	FirstPort int
}

// Outcome is how a step ended.
type Outcome string

// The outcomes.
const (
	Passed Outcome = "ok"
	Failed Outcome = "failed"
	NotRun Outcome = "not run"
)

// Result is what one step found. A failure has a Fault, and any other outcome a Detail.
type Result struct {
	Step    string  `json:"step"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail,omitempty"`
	*Fault
	Matched []Match `json:"matched,omitempty"`
}

// Match is a line of a wrapped game's output, and the key of the pattern that matched it.
type Match struct {
	Pattern string `json:"pattern"`
	Line    string `json:"line"`
}

// Fault is a mistake of the game's.
type Fault struct {
	Expected string `json:"expected"`
	Came     string `json:"came"`
	Remedy   string `json:"remedy"`
	// See is the section of the manual.
	See string `json:"see"`
	// Output is the last that the game printed.
	Output string `json:"output,omitempty"`
}

func (f *Fault) Error() string { return "expected " + f.Expected + "; came " + f.Came }

// fault names a section of the link's page. An empty one means the step's own.
func fault(section, expected, came, remedy string) *Fault {
	return &Fault{Expected: expected, Came: came, Remedy: remedy, See: section}
}

// notRun says why a step could not be carried out, through no mistake of the game's.
type notRun string

func (n notRun) Error() string { return string(n) }

// Steps names the steps, in their order.
func Steps() (names []string) {
	for _, s := range steps {
		names = append(names, s.name)
	}
	return names
}

// Run reports each step as it ends. An error means that the check itself could not go on.
// However it returns, the processes that it started are gone.
func Run(ctx context.Context, o Options, report func(Result)) (err error) {
	dir, err := os.MkdirTemp("", "worldtree-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// Below the ports that systems give to outgoing connections, and apart from another check's.
	low := cmp.Or(o.FirstPort, 26000+rand.N(6000))
	r, err := runner.New(runner.Options{Installation: "check", Dir: dir, Host: host, PortLow: low, PortHigh: low + 500})
	if err != nil {
		return err
	}
	if len(o.Client) > 0 {
		if err := r.FindProgram(providers.Build{Command: o.Client}); err != nil {
			return fmt.Errorf("the client: %w", err)
		}
	}
	if o.Build.Unticketed() {
		ports, portsErr := r.FreePorts(o.Build)
		folder := filepath.Join(dir, "folder")
		if err := errors.Join(portsErr, os.Mkdir(folder, 0o700)); err != nil {
			return err
		}
		return runWrapped(ctx, o, folder, ports, report)
	}
	c := &check{Options: o, ctx: ctx, runner: r, saves: newSaves(dir)}
	defer func() { err = errors.Join(err, c.stop()) }()

	passed := map[string]bool{}
	for _, s := range chosen(o.Only) {
		result, err := c.take(s, passed)
		if err != nil {
			return err
		}
		passed[s.name] = result.Outcome == Passed
		report(result)
	}
	return nil
}

// chosen relies on a step's needing only earlier ones.
func chosen(only []string) (picked []step) {
	if len(only) == 0 {
		return steps
	}
	for _, s := range slices.Backward(steps) {
		if slices.Contains(only, s.name) {
			picked, only = append(picked, s), append(slices.Clip(only), s.needs)
		}
	}
	slices.Reverse(picked)
	return picked
}

// take runs a step. One that does not pass stops the game, so that the next has a fresh one.
func (c *check) take(s step, passed map[string]bool) (Result, error) {
	if s.needs != "" && !passed[s.needs] {
		return Result{Step: s.name, Outcome: NotRun, Detail: "it needs " + s.needs + " to pass"}, nil
	}
	detail, err := c.attempt(s)
	for left := stallRetries; left > 0 && errors.As(err, new(*Fault)) && c.manager.stalled; left-- {
		if err = c.stop(); err == nil {
			detail, err = c.attempt(s)
		}
	}
	if err == nil {
		return Result{Step: s.name, Outcome: Passed, Detail: detail}, nil
	}
	if why, ok := errors.AsType[notRun](err); ok {
		return Result{Step: s.name, Outcome: NotRun, Detail: string(why)}, c.stop()
	}
	f, ok := errors.AsType[*Fault](err)
	if !ok {
		return Result{}, err
	}
	f.See, f.Output = "docs/link.md#"+cmp.Or(f.See, s.section), c.lastLines(c.game.id, 8)
	return Result{Step: s.name, Outcome: Failed, Fault: f}, c.stop()
}

// attempt runs a step, after whatever it needs of a game that is not running.
func (c *check) attempt(s step) (string, error) {
	err := c.prepare(s.given)
	if err == nil && c.game == nil && s.needs != "" {
		_, err = c.attempt(steps[slices.Index(Steps(), s.needs)])
	}
	if err != nil {
		return "", err
	}
	return s.run(c)
}

func (c *check) lastLines(id string, n int) string {
	text, _ := c.runner.Log(c.ctx, id, 2000) // a fault stands without it
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r", "")), "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}
