package wrapper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/host/localapi"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Launch is all that one start of a wrapped game needs.
type Launch struct {
	Build providers.Build
	// Folder is absolute, and exists.
	Folder string
	// Bind is empty for every address.
	Bind       string
	Map        string
	MaxPlayers int
	Settings   wire.Settings
	Ports      map[string]int

	Stdout, Stderr io.Writer
	Log            *slog.Logger
	// Matched, if it is set, is told of each line of output that a pattern matches, with that pattern's key.
	Matched func(key, line string)

	container, instance string
	api                 *localapi.API
}

// needsInstance reports whether a game cannot start before it is known which world it is for.
func needsInstance(b providers.Build) bool {
	return b.Wrap.Folder != nil || len(b.SettingsAtStart()) > 0 ||
		slices.ContainsFunc(b.Templates(), func(text string) bool {
			return strings.Contains(text, "{map}") || strings.Contains(text, "{max_players}")
		})
}

func (l Launch) placeholders() map[string]string {
	values := map[string]string{
		"folder": l.Folder, "bind": cmp.Or(l.Bind, "0.0.0.0"), "map": l.Map, "max_players": strconv.Itoa(l.MaxPlayers),
	}
	for _, key := range l.Build.SettingsAtStart() {
		values["setting."+key] = world.SettingText(l.Settings[key])
	}
	for name, port := range l.Ports {
		values["port."+name] = strconv.Itoa(port)
	}
	return values
}

// address is where this process reaches one of the game's ports.
func (l Launch) address(port string) string {
	host := l.Bind
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, strconv.Itoa(l.Ports[port]))
}

// withheld reports whether a variable of the wrapper's is one of those that hold or lead to a token.
func withheld(variable string) bool {
	return slices.ContainsFunc([]string{"WORLDTREE_", "AGONES_SDK_", wire.KeyToken + "="}, func(prefix string) bool {
		return strings.HasPrefix(variable, prefix)
	})
}

// command is the game's, with values in its placeholders.
func (l Launch) command(values map[string]string) (*exec.Cmd, error) {
	var args []string
	for _, arg := range l.Build.Command {
		args = append(args, providers.Fill(arg, values))
	}
	dir, err := proctree.WorkingDir("", providers.Fill(l.Build.Dir, values))
	if err != nil {
		return nil, err
	}
	program, err := proctree.Program(args[0], dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, args[1:]...)
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), withheld)
	set := func(name, value string) { cmd.Env = append(cmd.Env, name+"="+value) } // the last of a name holds
	set(keyBind, l.Bind)
	for name, value := range l.Build.Env {
		set(name, providers.Fill(value, values))
	}
	for name, port := range l.Ports {
		set(providers.PortVariable(name), strconv.Itoa(port))
	}
	for name, value := range map[string]string{
		keyFolder: l.Folder, keyContainer: l.container, wire.KeyMap: l.Map, wire.KeyInstance: l.instance,
		"AGONES_SDK_GRPC_PORT": values["sdk.grpc_port"], "AGONES_SDK_HTTP_PORT": values["sdk.http_port"],
	} {
		if value != "" {
			set(name, value)
		}
	}
	if l.api != nil { // the last two lead an SDK that speaks the link to the wrapper
		set(wire.KeyLocalURL, l.api.URL)
		set(wire.KeyURL, l.api.URL)
		set(wire.KeyToken, "local")
	}
	return cmd, nil
}

// writeFiles follows no link out of the folder, which an owner may have uploaded.
func (l Launch) writeFiles(values map[string]string) error {
	root, err := os.OpenRoot(l.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, text := range l.Build.Wrap.Files {
		err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name))
		if err == nil {
			err = root.WriteFile(name, []byte(providers.Fill(text, values)), 0o600)
		}
		if err != nil {
			return fmt.Errorf("write %s of wrap.files: %w", name, err)
		}
	}
	return nil
}
