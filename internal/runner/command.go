package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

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

func (r *Runner) command(id string, b providers.Build, a providers.Assignment, ports map[string]int) (*exec.Cmd, error) {
	args := make([]string, len(b.Command))
	for i, arg := range b.Command {
		args[i] = providers.ExpandPorts(arg, ports)
	}
	if args[0] == "worldtree" {
		self, err := os.Executable()
		if err != nil {
			return nil, fmt.Errorf("find the worldtree binary: %w; give its full path in the build's command", err)
		}
		args[0] = self
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = detached()
	for name, value := range r.environment(id, b, a, ports) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

func (r *Runner) environment(id string, b providers.Build, a providers.Assignment, ports map[string]int) map[string]string {
	env := map[string]string{keyBind: bindAddress(r.options.Host)}
	inherit(env, inherited)
	if runtime.GOOS == "windows" {
		inherit(env, inheritedWindows)
	}
	maps.Copy(env, b.Env)
	maps.Copy(env, a.Values())
	for name, port := range ports {
		env["PORT_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = strconv.Itoa(port)
	}
	env[keyContainer] = id
	return env
}

func inherit(env map[string]string, names []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
}

func explainStart(cmd *exec.Cmd, err error) error {
	program := cmd.Args[0]
	switch {
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(program, " "):
		return fmt.Errorf("program %q was not found; a command is run without a shell, so make each argument an entry of its own", program)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
		return fmt.Errorf("program %q was not found on the manager's PATH; give its path in the build's command, such as ./%s", program, program)
	case errors.Is(err, fs.ErrNotExist):
		if _, statErr := os.Stat(cmd.Path); statErr == nil {
			return fmt.Errorf("program %q needs an interpreter or loader that was not found; check its #! line, and that it has no CRLF line ends", program)
		}
		return fmt.Errorf("program %q was not found; correct the build's command, whose paths start from the manager's working directory", program)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("program %q may not be run; make it executable with chmod +x", program)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("program %q is not made for this machine; build it for %s/%s, or give a script a #! line", program, runtime.GOOS, runtime.GOARCH)
	}
	return fmt.Errorf("run %q: %w", program, err)
}
