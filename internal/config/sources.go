package config

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
)

var checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)

// checkArchive spells the checksum in lower case, since it is the archive's id.
func checkArchive(r *report, path string, b *providers.Build) {
	a := b.Archive
	if a == nil {
		return
	}
	checkWebURL(r, path, "url", a.URL)
	a.SHA256 = strings.ToLower(strings.TrimSpace(a.SHA256))
	if !checksum.MatchString(a.SHA256) {
		r.add(path+".sha256", "must be 64 hexadecimal digits; "+
			"give what `sha256sum` prints for the archive, without the file's name")
	}
	if len(b.Command) == 0 {
		r.add(parent(path)+".command", "is missing; name the program in the archive, such as command: [./server]")
	}
}

// completeRegistry names the one port that a registered server's address has. Its number is the server's to say.
func completeRegistry(r *report, path string, b *providers.Build) {
	if b.Registry == nil {
		return
	}
	if !r.given(path + ".ports") {
		b.Ports = map[string]providers.Port{"game": {Number: 7777, Protocol: "udp"}}
	}
	path += ".registry.attributes"
	for _, name := range sortedKeys(b.Registry.Attributes) {
		if name == "" || strings.ContainsRune(name+b.Registry.Attributes[name], 0) {
			r.add(child(path, shown(name)), "has no name, or holds a NUL character; correct it")
		}
	}
	// Only a warning, since earlier releases applied such a build.
	if err := world.CheckAttributes(b.Registry.Attributes); err != nil {
		r.warn(path, "can match no registered server: %s", world.AsRefusal(err).Detail)
	}
}

// checkWebURL never quotes the URL, which may be signed. It returns nil for one at fault.
func checkWebURL(r *report, path, key, text string) *url.URL {
	r.refusal(path, world.CheckText(key, text, maxPath))
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		r.add(child(path, key), "must be an http or https URL; write it like https://example.com/path")
		return nil
	}
	return u
}
