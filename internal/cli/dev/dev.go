// Package dev is `worldtree dev`: the manager, its stores and its games on one machine, with no set-up.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/examples"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The defaults of Options.
const (
	DefaultListen = "127.0.0.1:7400"
	DefaultData   = ".worldtree"
)

const (
	tokenLife   = 30 * 24 * time.Hour
	killTimeout = 15 * time.Second
)

// Options say how to run. The zero value serves the example worlds.
type Options struct {
	// Listen is the address to serve on.
	Listen string
	// Data is the folder that keeps everything.
	Data string
	// WorldsFile is applied in place of the example worlds.
	WorldsFile string
	// GatewayPorts are given to the worlds that are behind the gateway.
	GatewayPorts config.PortRange
	// Out gets what a person should read: the URL, a token, commands to try, and progress.
	Out io.Writer
	Log *slog.Logger
	// Force, once the context has ended, stops the games without waiting for them to save.
	Force <-chan struct{}
}

// Run serves until ctx ends. It then archives every world and leaves no process behind.
func Run(ctx context.Context, o Options) (err error) {
	o.Out = cmp.Or(o.Out, io.Discard)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	// In `worldtree dev | tee log`, Ctrl-C ends the reader, and the next line must not end us.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	w, err := readWorlds(o.WorldsFile)
	if err != nil {
		return err
	}
	data, err := lockFolder(cmp.Or(o.Data, DefaultData))
	if err != nil {
		return err
	}
	defer data.unlock()
	at, err := listen(cmp.Or(o.Listen, DefaultListen), data.survivorsAddress(), o.Log)
	if err != nil {
		return err
	}
	defer at.listener.Close()
	data.sign(at.url)

	var s stores
	defer func() { err = errors.Join(err, s.stop()) }()
	secret, adminToken, gatewayToken, err := credentials(data)
	if err != nil {
		return err
	}
	srv, err := open(ctx, o, data, secret, at, &s, w)
	if err != nil {
		if ctx.Err() != nil {
			return nil // interrupted, not failed
		}
		return err
	}
	defer srv.Close()
	if err := data.expectSurvivors(at.address); err != nil {
		return err
	}
	hello := greeting{
		url: at.url, token: adminToken, program: os.Args[0], data: data.dir, stores: s.describe(), worlds: w,
	}
	if code, _ := w.open(); code != "" {
		hello.address = srv.Address(ctx, code)
	}
	if err := serve(ctx, o, srv, at, gatewayToken, hello); err != nil {
		return err
	}
	return data.expectNoSurvivors()
}

// worlds is a worlds.yaml that has been checked.
type worlds struct {
	name   string
	text   []byte
	parsed *config.Worlds
}

func readWorlds(path string) (w worlds, err error) {
	w = worlds{name: cmp.Or(path, "the example worlds"), text: examples.Worlds}
	if path != "" {
		if w.text, err = config.ReadFile(path); err != nil {
			return w, err
		}
	}
	w.parsed, err = config.ParseWorlds(w.name, w.text)
	return w, err
}

func credentials(data *folder) (secret, adminToken, gatewayToken string, err error) {
	if secret, err = data.secret(); err != nil {
		return "", "", "", err
	}
	tokens, err := auth.New(secret)
	if err != nil {
		return "", "", "", err
	}
	adminToken, adminErr := tokens.Mint(auth.Admin, "dev", tokenLife)
	gatewayToken, err = tokens.Mint(auth.Gateway, "dev", tokenLife)
	return secret, adminToken, gatewayToken, cmp.Or(adminErr, err)
}

// open starts the stores and applies the worlds.
func open(
	ctx context.Context, o Options, data *folder, secret string, at *endpoint, s *stores, w worlds,
) (*manager.Server, error) {
	if err := s.start(ctx, data, o.Log); err != nil {
		return nil, err
	}
	c := config.Default()
	c.Auth.Guests = true
	c.Gateway = gatewaySite(at.gameHost, o.GatewayPorts)
	c.Shutdown = config.Shutdown{Delay: new(wire.Duration)} // there is no other replica to hand over to
	c.Providers = []config.Provider{{
		Name: "local", Kind: config.KindProcess, // with no region it serves every one
		Process: config.Process{
			Dir: data.path("run"), Host: at.gameHost, Ports: config.PortRange{Low: 7500, High: 7999},
		},
	}}
	srv, err := manager.Open(ctx, manager.Options{
		DatabaseURL: s.databaseURL, RedisURL: s.redisURL, Secret: secret, URL: at.url, Config: c, Log: o.Log,
	})
	if err != nil {
		return nil, err
	}
	if _, err := srv.Apply(ctx, w.name, w.text); err != nil {
		srv.Close()
		return nil, err
	}
	return srv, nil
}

// serve outlasts ctx, because games save through the server while they drain.
func serve(ctx context.Context, o Options, srv *manager.Server, at *endpoint, gatewayToken string, hello greeting) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- srv.Serve(serving, at.listener)
		stop()
	}()
	stopGateway := startGateway(o, at, gatewayToken)
	hello.print(o.Out, localShell())
	select {
	case err := <-served:
		return errors.Join(err, stopGateway())
	case <-ctx.Done():
	}
	err := errors.Join(stopGames(serving, o, srv), stopGateway())
	stop()
	return errors.Join(err, <-served)
}

func stopGames(ctx context.Context, o Options, srv *manager.Server) error {
	fmt.Fprintln(o.Out, "\nSaving the worlds. Ctrl-C again stops them at once, unsaved.")
	if archive(ctx, o, srv) {
		fmt.Fprintln(o.Out, "Every world is archived.")
		return nil
	}
	fmt.Fprintln(o.Out, "Stopping the games now. What they have not saved is lost.")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	if err := srv.KillAll(ctx); err != nil {
		return fmt.Errorf("some games may still run, and the next `worldtree dev` will find them: %w", err)
	}
	return nil
}

// archive drains every world, and reports whether it got to the end.
func archive(ctx context.Context, o Options, srv *manager.Server) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- srv.ArchiveAll(ctx, "shutdown") }()
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for began := time.Now(); ; {
		select {
		case err := <-done:
			if err != nil {
				fmt.Fprintln(o.Out, "The worlds could not be archived:", err)
			}
			return err == nil
		case <-o.Force:
			return false
		case <-ticker.C:
			fmt.Fprintf(o.Out, "  waiting for games to save (%s)\n", time.Since(began).Round(time.Second))
		}
	}
}
