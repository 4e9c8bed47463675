package world

import (
	"cmp"
	"strings"
	"unicode"
)

// MaxPlayerName is the most characters of a player's or a character's name.
const MaxPlayerName = 32

// CleanName makes a player's name fit to show: on one line, short, and with nothing that reorders the text around it.
func CleanName(name string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Bidi_Control, r) || r == '\u200b' || r == '\ufeff' {
			return -1
		}
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, name)
	runes := []rune(strings.Join(strings.Fields(visible), " "))
	return strings.TrimSpace(string(runes[:min(len(runes), MaxPlayerName)]))
}

// CheckName returns a name that somebody has chosen as it is kept, or refuses it.
func CheckName(name string) (string, error) {
	clean := CleanName(name)
	return clean, cmp.Or(CheckText("name", name, MaxPlayerName), CheckRequired("name", clean, MaxPlayerName))
}
