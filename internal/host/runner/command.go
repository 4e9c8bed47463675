package runner

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/host/secrets"
	"github.com/worldtree/worldtree/providers"
)

const (
	keyBind      = "WORLDTREE_BIND"
	keyContainer = "WORLDTREE_CONTAINER"
)

// A game inherits only these variables, so that no secret of the manager's reaches it.
var (
	inherited        = []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR"}
	inheritedWindows = []string{
		"SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT", "TEMP", "TMP",
		"USERNAME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "ProgramData", "ProgramFiles",
	}
)

// badBuild is an error that is also providers.ErrBadBuild.
type badBuild struct{ error }

func (e badBuild) Unwrap() []error { return []error{e.error, providers.ErrBadBuild} }

// game is how to run a build in one container.
type game struct {
	Args   []string          `json:"args"`
	Dir    string            `json:"dir,omitempty"`
	Env    map[string]string `json:"env"`
	Health providers.Health  `json:"health"`
	// First is what the sidecar's counters and lists start with.
	First providers.FirstValues `json:"first,omitzero"`
	// Sidecar has the supervisor serve the Agones SDK, which then carries the assignment.
	Sidecar bool `json:"sidecar,omitempty"`
	// Wrapper says that Args run the wrapper, which runs the game and fills its placeholders.
	Wrapper  bool `json:"wrapper,omitempty"`
	JSONLogs bool `json:"json_logs,omitempty"`
	// Secrets names those in Args and Env. The supervisor fills them from its environment, so that no record has them.
	Secrets []string `json:"secrets,omitempty"`
}

// gameOf works out the command and environment of a container. For a spare, a is nil.
func (r *Runner) gameOf(rec record, b providers.Build, a *providers.Assignment) (g game, err error) {
	g = game{Env: inheritedEnv(), Sidecar: hasSidecar(b), Wrapper: b.Wrap != nil, JSONLogs: r.options.JSONLogs}
	g.Secrets = b.SecretNames()
	if _, err := secrets.Read(g.Secrets); err != nil {
		return g, err
	}
	g.Env[keyBind] = r.options.Bind
	if bind, set := b.Env[keyBind]; set {
		g.Env[keyBind] = bind
	}
	values := map[string]string{}
	if g.Wrapper {
		if err := r.FindProgram(b); err != nil {
			return g, err
		}
		b = b.Wrapped()
		b.Health = &providers.Health{Disabled: true} // The build's is for the game.
		g.Env[providers.KeyFolders] = r.dir.path(worldFolders)
		g.Env[providers.KeyFolderCache] = strconv.FormatInt(r.options.FolderCache, 10)
	} else {
		values = placeholders(rec.Ports, g.Env[keyBind])
		if !g.Sidecar {
			values["map"] = a.Map
		}
	}
	g.Health = b.HealthCheck()
	if g.First, err = b.FirstValues(); err != nil {
		return g, err
	}
	for _, arg := range b.Command {
		g.Args = append(g.Args, providers.Fill(arg, values))
	}
	for name, value := range b.Env {
		g.Env[name] = providers.Fill(value, values)
	}
	for name, port := range rec.Ports {
		g.Env[providers.PortVariable(name)] = strconv.Itoa(port)
	}
	g.Env[keyContainer] = rec.ID
	if g.Dir, err = workingDir(rec.Folder, providers.Fill(b.Dir, values)); err == nil {
		g.Args[0], err = proctree.Program(g.Args[0], g.Dir)
	}
	return g, err
}

func placeholders(ports map[string]int, bind string) map[string]string {
	values := map[string]string{"bind": cmp.Or(bind, "0.0.0.0")}
	for name, port := range ports {
		values["port."+name] = strconv.Itoa(port)
	}
	return values
}

// withSDK adds the sidecar's ports, which only the supervisor knows.
func (g game) withSDK(grpcPort, httpPort int) game {
	grpc, http := strconv.Itoa(grpcPort), strconv.Itoa(httpPort)
	g = g.filled(map[string]string{"sdk.grpc_port": grpc, "sdk.http_port": http})
	g.Env["AGONES_SDK_GRPC_PORT"], g.Env["AGONES_SDK_HTTP_PORT"] = grpc, http
	return g
}

// filled returns a copy with values in its placeholders, unless a wrapper fills those.
func (g game) filled(values map[string]string) game {
	g.Args, g.Env = slices.Clone(g.Args), maps.Clone(g.Env)
	if !g.Wrapper {
		for i, arg := range g.Args {
			g.Args[i] = providers.Fill(arg, values)
		}
		for name, value := range g.Env {
			g.Env[name] = providers.Fill(value, values)
		}
	}
	return g
}

func (r *Runner) folderOf(b providers.Build) (string, error) {
	switch {
	case b.Archive == nil:
		return "", nil
	case r.options.Unpacked == nil:
		return "", fmt.Errorf("build %s has an archive, which only hosts can run", b.Name)
	}
	return r.options.Unpacked(*b.Archive), nil
}

// FindProgram says why a build's game could not be run, as far as that shows without running it.
// It passes over a program or dir that has a placeholder.
func (r *Runner) FindProgram(b providers.Build) error {
	if len(b.Command) == 0 {
		return fmt.Errorf("build %s has no command; give it one", b.Name)
	}
	if _, err := secrets.Read(b.SecretNames()); err != nil {
		return err
	}
	folder, err := r.folderOf(b)
	if err != nil || hasPlaceholder(b.Dir) {
		return err
	}
	dir, err := workingDir(folder, b.Dir)
	if err == nil && !hasPlaceholder(b.Command[0]) {
		_, err = proctree.Program(b.Command[0], dir)
	}
	return err
}

func hasPlaceholder(text string) bool { return strings.Contains(text, "{") }

// workingDir returns "" for the manager's own working directory.
func workingDir(folder, dir string) (string, error) {
	if dir == "" {
		return folder, nil
	}
	return proctree.WorkingDir(folder, dir)
}

func command(args []string, env map[string]string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func inheritedEnv() map[string]string {
	env := map[string]string{}
	inherit(env, inherited)
	if runtime.GOOS == "windows" {
		inherit(env, inheritedWindows)
	}
	return env
}

func inherit(env map[string]string, names []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
}
