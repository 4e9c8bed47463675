package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/cli/dev"
	"github.com/worldtree/worldtree/internal/cli/starter"
	"github.com/worldtree/worldtree/schemas"
)

func (a *app) initWorlds() *cobra.Command {
	var game starter.Game
	var path string
	var cmd *cobra.Command
	const short = "Write a commented worlds.yaml for your game"
	cmd = a.command("init [flags] [-- COMMAND...]", short, func(_ context.Context, args []string) error {
		game.Command, game.Stock = args, strings.ToLower(game.Stock)
		if !cmd.Flags().Changed("name") {
			game.Name = game.DefaultName()
		}
		text, err := game.Worlds()
		if err != nil {
			return usageError{err}
		}
		if path == "-" {
			_, err = a.stdout.Write(text)
			return err
		}
		if filepath.Base(path) == starter.SchemaName {
			return usage("%s is the schema's name; name a YAML file with -f", starter.SchemaName)
		}
		if err := create(path, text); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists already, and was left as it is; name another file with -f", path)
		} else if err != nil {
			return fmt.Errorf("%w; name a file in a folder that you can write to with -f", err)
		}
		if err := a.placeSchema(filepath.Join(filepath.Dir(path), starter.SchemaName)); err != nil {
			return errors.Join(err, os.Remove(path))
		}
		a.nextSteps(path, game)
		return nil
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return usage("%q stands before --; put your game's command after --, and its name after --name", args[0])
		}
		return nil
	}
	cmd.Long = cmd.Short + ", and its schema beside it for your editor.\n\n" +
		"COMMAND starts your game's server. Without one, the file runs the demo. With --game, the wrapper runs\n" +
		"Debian's Minetest or OpenTTD, or a COMMAND that knows only the Agones SDK. No file is overwritten."
	cmd.Example = `  worldtree init --name "Sky Realms" -- ./server --headless "--port={port.game}"
  worldtree init --game minetest --gateway
  worldtree init --game agones -- ./server`
	flags := cmd.Flags()
	flags.StringVarP(&path, "file", "f", "worlds.yaml", "the file to write, or - for standard output")
	flags.StringVar(&game.Name, "name", "", `what players see the world as (default "My Game", or the name of --game)`)
	flags.StringVar(&game.Stock, "game", "", "a game to run unchanged: "+strings.Join(starter.Stocks(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("game", oneOf(starter.Stocks()...))
	flags.BoolVar(&game.Gateway, "gateway", false, "give the worlds of --game lasting addresses, which wake them")
	flags.StringVar(&game.Port, "port", "",
		"the game's port, with /udp, /tcp or /tcpudp (default 7777/udp, or 7777/tcp for the demo)")
	return cmd
}

// create writes a file that is not there yet, whole or not at all.
func create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

func (a *app) placeSchema(path string) error {
	if err := create(path, schemas.Worlds); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if kept, _ := os.ReadFile(path); !bytes.Equal(kept, schemas.Worlds) {
		a.note("%s is not this version's, and was left as it is; `worldtree schema worlds` prints the new one.", path)
	}
	return nil
}

func (a *app) nextSteps(path string, game starter.Game) {
	line := func(args ...string) string { return dev.CommandLine(os.Args[0], args...) }
	var b strings.Builder
	fmt.Fprintf(&b, "Wrote %s. Your editor finds its schema in %s, beside it.\n", path, starter.SchemaName)
	if game.Stock != "" {
		fmt.Fprintf(&b, "\nCheck that the game starts and stops:\n\n  %s\n", line("check-game", "-f", path))
	} else if !game.IsDemo() {
		fmt.Fprintf(&b, "\nGive your game's server one of the SDKs, or have it speak the link (docs/your-game.md). "+
			"Then check it:\n\n  %s\n",
			line(append([]string{"check-game", "--"}, game.Command...)...))
	}
	fmt.Fprintf(&b, "\nRun everything on this machine:\n\n  %s\n", line("dev", "-f", path))
	if game.IsDemo() {
		fmt.Fprintf(&b, "\nIn another terminal, walk about in the demo:\n\n  %s\n", line("play", game.Code()))
	} else {
		defer a.noteMissingProgram(path, game)
	}
	fmt.Fprint(a.stdout, b.String())
}

func (a *app) noteMissingProgram(path string, game starter.Game) {
	program, packages := game.Program()
	switch _, err := exec.LookPath(program); {
	case err == nil:
	case packages != "":
		a.note("The program %s is not installed; on Debian, run `apt install %s`, or correct command in %s.",
			program, packages, path)
	default:
		a.note("The program %s cannot be run from this folder yet; build it, or correct command in %s.", program, path)
	}
}
