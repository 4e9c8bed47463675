package main

import (
	"os"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

// spawn runs worldtree until the case ends.
func (r *rig) spawn(env []string, args ...string) (*child.Child, error) {
	return r.spawnProgram(env, r.binary, args...)
}

func (r *rig) spawnProgram(env []string, program string, args ...string) (*child.Child, error) {
	log, err := os.CreateTemp(r.dir, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	c, err := child.Start(log.Name(), env, program, args...)
	if err == nil {
		r.Later(c.Stop)
	}
	return c, err
}
