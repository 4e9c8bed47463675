package proctree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

// WorkingDir returns the absolute folder that a build's dir names. A relative one starts from base,
// and an empty base is this process's working directory.
func WorkingDir(base, dir string) (string, error) {
	path := dir
	if !filepath.IsAbs(dir) {
		path = filepath.Join(base, dir)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("dir %q is not a folder that this user can reach (%s); correct the build's dir, "+
			"which starts from the top of its archive, or else from the manager's working directory", dir, path)
	}
	return path, nil
}

// Program finds the program of a command that will run in dir, or says why it could not be run.
// A bare name is looked for in dir, unless that is empty, and then on the PATH. "worldtree" is this executable.
func Program(name, dir string) (string, error) {
	if dir != "" && !filepath.IsAbs(name) {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		if found, err := exec.LookPath(path); err == nil { // on Windows this adds .exe
			name = found
		} else if info, err := os.Stat(path); filepath.Base(name) != name || (err == nil && !info.IsDir()) {
			name = path
		}
	}
	if name == "worldtree" {
		self, err := os.Executable()
		if err != nil {
			return "", fmt.Errorf("find the worldtree binary: %w; give its full path in the build's command", err)
		}
		return self, nil
	}
	if _, err := exec.LookPath(name); err != nil {
		return "", explainStart(exec.Command(name), err)
	}
	return name, nil
}

func explainStart(cmd *exec.Cmd, err error) error {
	program := cmd.Args[0]
	switch {
	case errors.Is(err, exec.ErrNotFound) && strings.Contains(program, " "):
		return fmt.Errorf("program %q was not found; a command is run without a shell, "+
			"so make each argument an entry of its own", program)
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
		return fmt.Errorf("program %q was not found on the PATH; "+
			"give its path in the build's command, such as ./%s", program, program)
	case errors.Is(err, fs.ErrNotExist):
		if _, statErr := os.Stat(cmd.Path); statErr == nil {
			return fmt.Errorf("program %q needs an interpreter or loader that was not found; "+
				"check its #! line, and that it has no CRLF line ends", program)
		}
		return fmt.Errorf("program %q was not found; correct the build's command, whose paths start "+
			"from its dir, the top of its archive, or else the manager's working directory", program)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("program %q may not be run; make it executable with chmod +x", program)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("program %q is not made for this machine; build it for %s/%s, or give a script a #! line",
			program, runtime.GOOS, runtime.GOARCH)
	}
	return fmt.Errorf("run %q: %w", program, err)
}
