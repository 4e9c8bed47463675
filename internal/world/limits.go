package world

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The limits that do not depend on configuration.
const (
	MaxBody        = 256 << 10
	MaxProxyData   = 64 << 10
	MaxYAML        = 4 << 20
	MaxPosition    = 4 << 10
	MaxName        = 100 // characters
	MaxDescription = 2000
	MaxReason      = 500
	MaxMessage     = 1000 // an announcement, or a line for a console
	MaxKey         = 256  // characters of a player's id or a save's key
	MaxPassword    = 256  // bytes
	MaxAttributes  = 16   // of a registered server
	MaxParty       = 100
	MaxPlayers     = 1_000_000
	MaxPage        = 200
	MaxWait        = time.Minute
	MaxDrain       = 24 * time.Hour
)

// DefaultNamespace is where Agones's game servers are when nothing names a namespace.
const DefaultNamespace = "default"

// CheckText refuses text that is too long, or that a database, log or terminal would not keep as text.
func CheckText(field, text string, limit int) error {
	if n := utf8.RuneCountInString(text); n > limit {
		return Invalid(field, "has %d characters; the limit is %d", n, limit)
	}
	if !utf8.ValidString(text) {
		return Invalid(field, "is not valid UTF-8; encode it as UTF-8")
	}
	if i := strings.IndexFunc(text, unicode.IsControl); i >= 0 {
		r, _ := utf8.DecodeRuneInString(text[i:])
		return Invalid(field, "holds the control character %U; remove it", r)
	}
	return nil
}

// CheckRequired is CheckText for text that may not be blank.
func CheckRequired(field, text string, limit int) error {
	if strings.TrimSpace(text) == "" {
		return Invalid(field, "is missing; give one")
	}
	return CheckText(field, text, limit)
}

// CheckSize refuses a value of more than limit bytes.
func CheckSize(field string, size, limit int) error {
	if size <= limit {
		return nil
	}
	refusal := Invalid(field, "has %d bytes; the limit is %d (%d KiB)", size, limit, limit>>10)
	refusal.Code = wire.TooLarge
	return refusal
}

// CheckPassword refuses a password that is too long.
func CheckPassword(password string) error {
	if len(password) > MaxPassword {
		return Invalid("password", "has %d bytes; the limit is %d", len(password), MaxPassword)
	}
	return nil
}

// CheckAttributes refuses attributes that no registered server may have.
func CheckAttributes(attributes map[string]string) error {
	if len(attributes) > MaxAttributes {
		return Invalid("attributes", "has %d entries; the limit is %d", len(attributes), MaxAttributes)
	}
	for name, value := range attributes {
		if err := CheckRequired("an attribute's name", name, MaxKey); err != nil {
			return err
		}
		if err := CheckText("an attribute's value", value, MaxKey); err != nil {
			return err
		}
	}
	return nil
}

// Sanitize makes a game's or provider's words fit to store and show, whatever they hold.
func Sanitize(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, "?"))
	if runes := []rune(text); len(runes) > MaxReason {
		return string(runes[:MaxReason-1]) + "…"
	}
	return text
}
