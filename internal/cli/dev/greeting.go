package dev

import (
	"fmt"
	"io"
	"strings"
)

// greeting is what a person needs in order to try a run that has just started.
type greeting struct {
	url, token, program, data, stores string
	worlds                            worlds
	// address is that of the world that a guest can join, if it has one.
	address string
}

// print writes commands with no comments among them, because zsh would run those.
func (g greeting) print(out io.Writer, sh shell) {
	var b strings.Builder
	program := sh.line(g.program)
	fmt.Fprintf(&b, "worldtree is serving %s at %s\nIt uses %s.\nData and game logs are in %s\n",
		g.worlds.name, g.url, g.stores, g.data)
	fmt.Fprintf(&b, "\nIn a browser:\n\n  Worlds   %s/\n  Console  %[1]s/admin#token=%s\n  API      %[1]s/docs\n",
		g.url, g.token)
	fmt.Fprintf(&b, "\nIn another terminal, in this folder, sign in as an admin and list the worlds:\n\n")
	fmt.Fprintf(&b, sh.signIn, sh.quote(g.url), g.token)
	if code, playable := g.worlds.open(); code != "" {
		fmt.Fprintf(&b, "\nJoin one as a guest, which wakes it:\n\n")
		fmt.Fprintf(&b, sh.join, code)
		if g.address != "" {
			fmt.Fprintf(&b, "\nOr connect the game's own client to its address, which also wakes it:\n\n  %s\n", g.address)
		}
		if playable {
			fmt.Fprintf(&b, "\nWalk about in it, and place something:\n\n  %s play %s\n", program, sh.quote(code))
		}
		fmt.Fprintf(&b, "\nSee it run, then save it and put it back to sleep:\n\n")
		fmt.Fprintf(&b, "  %s collections list\n  %[1]s collections archive %s\n", program, sh.quote(code))
	}
	for _, warning := range g.worlds.parsed.Warnings {
		fmt.Fprintf(&b, "\nWarning: %s\n", warning)
	}
	fmt.Fprintf(&b, "\nCtrl-C saves every world and stops.\n")
	fmt.Fprint(out, b.String())
}

// open returns the code of a world that a guest can join, and whether its game is the demo.
func (w worlds) open() (code string, demo bool) {
	for _, proxy := range w.parsed.Proxies {
		if proxy.Password == "" {
			return proxy.Code, w.isDemo(proxy.Profile)
		}
	}
	return "", false
}

func (w worlds) isDemo(profile string) bool {
	for _, p := range w.parsed.Profiles {
		for _, b := range w.parsed.Builds {
			if p.Name == profile && b.Name == p.Build {
				return b.IsDemo()
			}
		}
	}
	return false
}
