//go:build unix

// Command chaos plays on three real replicas while it breaks things, and then checks the record.
// docs/guarantees.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

type options struct {
	seed                  uint64
	alone                 bool
	mixed, bots           int
	only, binary, old, at string
}

func main() {
	if err := dispatch(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func dispatch() error {
	if len(os.Args) == 2 && game.Programs[game.Kind(os.Args[1])] != nil {
		return game.Programs[game.Kind(os.Args[1])]()
	}
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "chooses the faults, their order and their lengths")
	flag.BoolVar(&o.alone, "alone", true, "give each fault a round of its own")
	flag.IntVar(&o.mixed, "mixed", oneDeck, "then play this many rounds of four faults at once")
	flag.IntVar(&o.bots, "bots", 33, "how many play in the linked games")
	flag.StringVar(&o.only, "only", "",
		"play only these `rounds`, such as redis-stale,game-killed+slow-replies, from: "+faultNames())
	flag.StringVar(&o.binary, "binary", "", "run the worldtree at this `path` (default a fresh build)")
	flag.StringVar(&o.old, "old", "",
		"begin with the earlier release at this `path`, which a rolling restart then upgrades")
	flag.StringVar(&o.at, "keep", "",
		"keep the record and the logs in this new `folder`; a run that fails always keeps them")
	without := flag.String("without", "",
		"take out this `guard`, or all in turn, and expect its promise to break: "+guardNames())
	flag.Parse()
	if flag.NArg() > 0 || o.bots < 15 || o.bots > 500 || o.mixed < 0 || o.mixed > 1000 {
		return errors.New("give only flags, with 15 to 500 bots and at most 1000 mixed rounds; -help lists them")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that `make chaos | head` still cleans up
	if *without != "" {
		return takeOut(ctx, o, *without)
	}
	return inFolder(o, func(dir string) error {
		entries, err := run(ctx, o, dir)
		if err != nil {
			return err
		}
		return report(os.Stdout, entries)
	})
}

// inFolder gives work a folder, which stays if it fails or was asked for.
func inFolder(o options, work func(dir string) error) (err error) {
	dir := o.at
	if dir == "" {
		dir, err = os.MkdirTemp("", "worldtree-chaos-")
	} else if dir, err = filepath.Abs(dir); err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return err
	}
	if err := work(dir); err != nil {
		return fmt.Errorf("%w\nThe record and the logs are in %s", err, dir)
	}
	if o.at != "" {
		return nil
	}
	return os.RemoveAll(dir)
}

// run plays the rounds, lets every world fall asleep, and returns the record.
func run(ctx context.Context, o options, dir string) (_ []record.Entry, err error) {
	rounds, err := schedule(o, rand.New(rand.NewPCG(o.seed, 0)))
	if err != nil {
		return nil, err
	}
	if o.binary == "" {
		o.binary = filepath.Join(dir, "worldtree")
		if err := child.Build(ctx, o.binary); err != nil {
			return nil, err
		}
	}
	r := &rig{options: o, dir: dir}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	c := r.startBots(ctx)
	r.Later(c.stopBots)
	r.background(ctx, r.watch)
	r.background(ctx, r.watchFolders)
	r.background(ctx, r.watchItems)

	for n, round := range rounds {
		fmt.Fprintf(os.Stderr, "round %d of %d: %s\n", n+1, len(rounds), strings.ReplaceAll(round.name(), "+", " + "))
		if err := round.play(ctx, r, c); err != nil {
			return nil, err
		}
	}
	if err := r.finish(ctx, c); err != nil {
		return nil, err
	}
	return record.Read(r.records())
}
