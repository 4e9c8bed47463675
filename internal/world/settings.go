package world

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// MaxSettings bounds a profile's settings, and MaxSettingText the characters of one.
	MaxSettings, MaxSettingText = 100, 1000
	// maxSettingInt is the highest whole number that every reader of JSON keeps.
	maxSettingInt = 1<<53 - 1
)

// Settings are those that a profile offers, by key.
type Settings map[string]wire.Setting

// checkScalars refuses values that no setting could have, whatever the profile.
func checkScalars(chosen wire.Settings) error {
	if len(chosen) > MaxSettings {
		return Invalid("settings", "has %d keys, and a profile has at most %d", len(chosen), MaxSettings)
	}
	for key, value := range chosen {
		text, _ := value.(string)
		if err := cmp.Or(CheckText("settings", key, MaxName),
			CheckText("settings."+key, text, MaxSettingText)); err != nil {
			return err
		}
		switch value.(type) {
		case nil, bool, string, float64:
		default:
			return Invalid("settings."+key, "must be a single value")
		}
	}
	return nil
}

// Check refuses a key that is not offered, or a value that does not suit it. Nil stands for the default.
func (offered Settings) Check(chosen wire.Settings) error {
	if err := checkScalars(chosen); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(chosen)) {
		if s, known := offered[key]; !known {
			return offered.unknown("settings." + key)
		} else if chosen[key] != nil {
			if err := CheckSetting("settings."+key, s, chosen[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (offered Settings) unknown(field string) error {
	if len(offered) == 0 {
		return Invalid(field, "is unknown, since the profile has no settings; leave it out")
	}
	return Invalid(field, "is unknown; choose from %s", strings.Join(slices.Sorted(maps.Keys(offered)), ", "))
}

// CheckSetting refuses a value that does not suit a setting.
func CheckSetting(field string, s wire.Setting, value any) error {
	text, isText := value.(string)
	switch s.Type {
	case wire.SettingBool:
		if _, ok := value.(bool); !ok {
			return Invalid(field, "must be true or false")
		}
	case wire.SettingInt:
		return checkInt(field, s, value)
	case wire.SettingChoice:
		if !isText || !slices.Contains(s.Choices, text) {
			return Invalid(field, "must be one of %q", s.Choices)
		}
	default:
		if !isText {
			return Invalid(field, "must be text; put it in quotes")
		}
		if matches, _ := regexp.MatchString("^(?:"+s.Pattern+")$", text); s.Pattern != "" && !matches {
			return Invalid(field, "must match %s", s.Pattern)
		}
		return CheckText(field, text, s.MaxLength)
	}
	return nil
}

func checkInt(field string, s wire.Setting, value any) error {
	n, ok := value.(float64)
	switch {
	case !ok || n != math.Trunc(n) || math.Abs(n) > maxSettingInt:
		return Invalid(field, "must be a whole number, of at most 15 digits")
	case s.Min != nil && n < float64(*s.Min):
		return Invalid(field, "must be at least %d", *s.Min)
	case s.Max != nil && n > float64(*s.Max):
		return Invalid(field, "must be at most %d", *s.Max)
	}
	return nil
}

// Values gives each setting the value that was chosen, unless the profile no longer allows that, or else its default.
func (offered Settings) Values(chosen wire.Settings) (values wire.Settings) {
	for key, s := range offered {
		value := chosen[key]
		if value == nil || CheckSetting(key, s, value) != nil {
			value = s.Default
		}
		if value == nil {
			continue
		}
		if values == nil {
			values = wire.Settings{}
		}
		values[key] = value
	}
	return values
}

// Public returns those that everybody may see.
func (offered Settings) Public() Settings {
	public := maps.Clone(offered)
	maps.DeleteFunc(public, func(_ string, s wire.Setting) bool { return !s.Public })
	return public
}

// MergeSettings lays changes over what was chosen. Nil removes a key.
func MergeSettings(chosen, changes wire.Settings) wire.Settings {
	merged := wire.Settings{}
	maps.Copy(merged, chosen)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

// Parse reads the values of a query or a command line, where all are text, as their settings' types.
// One that cannot be read stays text, for Check to refuse.
func (offered Settings) Parse(texts map[string]string) wire.Settings {
	values := wire.Settings{}
	for key, text := range texts {
		values[key] = text
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && offered[key].Type == wire.SettingInt {
			values[key] = float64(n)
		} else if b, err := strconv.ParseBool(text); err == nil && offered[key].Type == wire.SettingBool {
			values[key] = b
		}
	}
	return values
}

// SettingText is a value as a game's file or command line has it. It is empty for nil.
func SettingText(value any) string {
	switch v := value.(type) {
	case bool:
		return strconv.FormatBool(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	text, _ := value.(string)
	return text
}
