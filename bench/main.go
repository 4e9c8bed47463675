// Command bench measures the real worldtree binary against its targets, over loopback.
// docs/performance.md has the figures, and each case's comment gives its method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/testkit/cluster"
)

// caseTimeout bounds one case, however slow the machine.
const caseTimeout = 10 * time.Minute

// benchCase is one experiment. What it starts through the rig is stopped when it returns.
type benchCase struct {
	name string
	run  func(context.Context, *rig) ([]result, error)
}

var cases = []benchCase{
	{"joins", joins},
	{"peer", peerJoins},
	{"peer-visits", peerVisits},
	{"shards", shards},
	{"password", password},
	{"queue", queue},
	{"close-queue", closeQueue},
	{"admissions", admissions},
	{"local-api", localAPI},
	{"saves", saves},
	{"previous", previous},
	{"neighbours", neighbours},
	{"save-flood", saveFlood},
	{"million", million},
	{"wakes", wakes},
	{"apply", largeApply},
	{"restore", restore},
	{"mass-drain", massDrain},
	{"sockets", sockets},
	{"watchers", namedWorlds},
	{"quick-play", quickPlay},
	{"join-trips", joinTrips},
	{"first-join", firstJoin},
	{"travel", travel},
	{"realm", realm},
	{"messages", messageFanOut},
	{"dev-restart", devRestart},
	{"idle-memory", idleMemory},
	{"large-save", largeSave},
	{"folder", folder},
	{"large-world", largeWorld("a folder")},
	{"large-world-s3", largeWorld("S3")},
	{"warm-pool", warmPool},
	{"registry-allocate", registryAllocate},
	{"idle-host", idleHost},
	{"overload", overload},
	{"gateway-relay", gatewayRelay},
	{"gateway-wake", gatewayWake},
	{"gateway-size", gatewaySize},
	{"network", network},
	{"fleet-join", fleetJoin},
	{"fleet-dungeons", fleetDungeons},
}

// baselines are the servers and the game that this program also is, by the argument that runs each.
var baselines = map[string]func() error{
	floorCommand: serveFloor, echoCommand: serveEcho, pubSubCommand: servePubSub, tickCommand: tick,
}

func main() {
	if len(os.Args) == 3 && os.Args[1] == handOverCommand {
		fmt.Fprintln(os.Stderr, "bench:", handOver(os.Args[2]))
		os.Exit(1)
	}
	if len(os.Args) == 2 && baselines[os.Args[1]] != nil {
		fmt.Fprintln(os.Stderr, "bench:", baselines[os.Args[1]]())
		os.Exit(1)
	}
	only := flag.String("only", "", "run only the cases of these `names`, with commas: "+names())
	quick := flag.Bool("quick", false, "take fewer samples")
	binary := flag.String("binary", "", "measure the worldtree at this `path` (default a fresh build)")
	flag.Parse()
	asked := strings.Split(*only, ",")
	chosen := slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool {
		return *only != "" && !slices.Contains(asked, c.name)
	})
	if *only != "" && len(chosen) != len(asked) || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "bench: name a case with -only, from", names())
		os.Exit(2)
	}
	if err := run(chosen, *binary, *quick); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func names() string {
	var all []string
	for _, c := range cases {
		all = append(all, c.name)
	}
	return strings.Join(all, ", ")
}

func run(chosen []benchCase, binary string, quick bool) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that `make bench | head` still cleans up
	r := &rig{binary: binary, quick: quick}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.open(ctx); err != nil {
		return err
	}

	var results []result
	for _, c := range chosen {
		fmt.Fprintln(os.Stderr, "running", c.name)
		got, failure := r.measure(ctx, c)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if errors.Is(failure, cluster.ErrNone) {
			fmt.Fprintf(os.Stderr, "%s was not run: %v\n", c.name, failure)
			continue
		}
		results = append(results, got...)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.name, failure))
		}
	}
	return errors.Join(err, report(os.Stdout, results))
}
