package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var (
	// A scheme may hold no placeholder, so it is known once the file is applied.
	launchScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):`)
	// These run in the page that opens them, or read the player's machine.
	unsafeSchemes = []string{
		"javascript", "vbscript", "data", "blob", "about", "file", "filesystem", "jar", "view-source",
	}
)

// checkLaunch looks at how the web pages get a player into the game.
func checkLaunch(r *report, path string, b *providers.Build, ports []string) {
	if b.Client != "" {
		b.Client = r.oneOf(path+".client", b.Client, wire.ClientDemo)
	}
	if b.LaunchURL == "" {
		return
	}
	at := path + ".launch_url"
	r.refusal(path, world.CheckText("launch_url", b.LaunchURL, maxURL))
	switch scheme := launchScheme.FindStringSubmatch(b.LaunchURL); {
	case scheme == nil:
		r.add(at, `does not start with a scheme; write it like "mygame://join?url={url}&ticket={ticket}"`)
	case slices.Contains(unsafeSchemes, strings.ToLower(scheme[1])):
		r.add(at, "has the scheme %s:, which is not safe to open from a page; "+
			"use https: or the game's own", strings.ToLower(scheme[1]))
	case strings.ContainsFunc(b.LaunchURL, unicode.IsSpace):
		r.add(at, "holds a space; write it as %%20")
	case ports != nil:
		checkPlaceholders(r, at, b.LaunchURL, append([]string{"{url}", "{ticket}", "{proxy}"}, ports...))
	}
}
