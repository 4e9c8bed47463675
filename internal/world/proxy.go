package world

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

var (
	codePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	lineBreaks  = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ")
)

// IsID reports whether text has the form of an id.
func IsID(text string) bool {
	const form = "00000000-0000-0000-0000-000000000000"
	if len(text) != len(form) {
		return false
	}
	for n, c := range []byte(text) {
		hex := c >= '0' && c <= '9' || c >= 'a' && c <= 'f' || c >= 'A' && c <= 'F'
		if form[n] == '-' && c != '-' || form[n] != '-' && !hex {
			return false
		}
	}
	return true
}

// IsCode reports whether text has the form of a proxy's code.
func IsCode(text string) bool { return codePattern.MatchString(text) && !IsID(text) }

// CheckProxy refuses a proxy whose own fields are wrong. The refusal's Field names the first.
func CheckProxy(p wire.NewProxy) error {
	switch {
	case p.Code != "" && !IsCode(p.Code):
		return Invalid("code", "must be 1 to 64 letters, digits, - or _, start with a letter or digit, "+
			"and not be a UUID")
	case p.MaxPlayers < 0 || p.MaxPlayers > MaxPlayers:
		return Invalid("max_players", "must be from 1 to %d; leave it out for no cap", MaxPlayers)
	case !utf8.Valid(p.Data):
		return Invalid("data", "is not valid UTF-8; encode it as UTF-8")
	}
	return cmp.Or(
		CheckRequired("name", p.Name, MaxName),
		CheckRequired("profile", p.Profile, MaxName),
		CheckText("owner", p.Owner, MaxKey),
		CheckText("description", lineBreaks.Replace(p.Description), MaxDescription),
		CheckText("region", p.Region, MaxName),
		CheckText("mode", p.Mode, MaxName),
		CheckText("map", p.Map, MaxKey),
		CheckPassword(p.Password),
		checkScalars(p.Settings),
		CheckSize("data", len(p.Data), MaxProxyData),
	)
}

// OfferedMaps lists what a proxy's map may be, starting with the first area's own.
func (p Profile) OfferedMaps() []string {
	own := p.FirstArea().Map
	return append([]string{own}, slices.DeleteFunc(slices.Clone(p.Maps), func(m string) bool { return m == own })...)
}

// CheckMap refuses a map that the profile does not offer. The map reaches a game's
// environment, so it is never text that a player made up.
func (p Profile) CheckMap(chosen string) error {
	offered := p.OfferedMaps()
	if chosen == "" || slices.Contains(offered, chosen) {
		return nil
	}
	return Invalid("map", "%q is not offered by profile %q; choose from %s",
		chosen, p.Name, strings.Join(offered, ", "))
}
