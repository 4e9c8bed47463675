package config

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const defaultSettingLength = 200

var settingKey = nameRule{
	regexp.MustCompile(`^[a-z][a-z0-9_]{0,62}$`), "up to 63 lower-case letters, digits and _, starting with a letter",
}

func completeSettings(r *report, path string, settings world.Settings) {
	if len(settings) > world.MaxSettings {
		r.add(path, "has %d keys, and the limit is %d", len(settings), world.MaxSettings)
	}
	pathOf := func(key string) string { return child(path, shown(key)) }
	keys := sortedKeys(settings)
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(r.line(pathOf(a)), r.line(pathOf(b))) })
	for n, key := range keys {
		r.checkName(pathOf(key), key, settingKey)
		s := settings[key]
		s.Label, s.Order = cmp.Or(s.Label, key), cmp.Or(s.Order, n+1)
		completeSetting(r, pathOf(key), &s)
		settings[key] = s
	}
}

func completeSetting(r *report, path string, s *wire.Setting) {
	s.Type = r.oneOf(path+".type", s.Type, wire.SettingBool, wire.SettingChoice, wire.SettingInt, wire.SettingText)
	if r.faulty[path+".type"] {
		return
	}
	r.refusal(path, world.CheckText("label", s.Label, world.MaxName))
	for key, only := range map[string]string{
		"choices": wire.SettingChoice, "min": wire.SettingInt, "max": wire.SettingInt,
		"max_length": wire.SettingText, "pattern": wire.SettingText,
	} {
		if r.given(child(path, key)) && s.Type != only {
			r.add(child(path, key), "is only for type: %s; remove it", only)
		}
	}
	switch s.Type {
	case wire.SettingBool:
		s.Default = cmp.Or[any](s.Default, false)
	case wire.SettingChoice:
		completeChoice(r, path, s)
	case wire.SettingInt:
		if s.Min != nil && s.Max != nil && *s.Min > *s.Max {
			r.add(path+".min", "is %d, above max of %d; lower it, or raise max", *s.Min, *s.Max)
		}
	case wire.SettingText:
		if !r.given(path + ".max_length") {
			s.MaxLength = defaultSettingLength
		}
		r.between(path+".max_length", s.MaxLength, 1, world.MaxSettingText)
		if _, err := regexp.Compile(s.Pattern); err != nil {
			r.add(path+".pattern", "is not a pattern: %v", err)
		}
	}
	if s.Default != nil {
		r.refusal(path, world.CheckSetting("default", *s, s.Default))
	}
}

func completeChoice(r *report, path string, s *wire.Setting) {
	if len(s.Choices) == 0 {
		r.add(path+".choices", "is missing; list what may be chosen, such as [easy, hard]")
		return
	}
	seen := firstSeen{}
	for i, choice := range s.Choices {
		r.refusal(path, world.CheckRequired(item("choices", i), choice, world.MaxName))
		r.unique(seen, item(path+".choices", i), choice)
	}
	if s.Default == nil {
		s.Default = s.Choices[0]
	}
}

// CheckSettings refuses a build that reads a setting which one of its profiles lacks, or leaves free for any text.
// It takes all builds and profiles, as the file leaves them.
func (w *Worlds) CheckSettings(builds map[string]providers.Build, profiles map[string]world.Profile) error {
	r := w.positions.report()
	for _, name := range sortedKeys(profiles) {
		p, path := profiles[name], "builds"
		if i := slices.IndexFunc(w.Profiles, func(own world.Profile) bool { return own.Name == name }); i >= 0 {
			path = item("profiles", i)
		}
		for _, key := range builds[p.Build].SettingKeys() {
			if s, offered := p.Settings[key]; !offered {
				r.add(path, "is refused: the build %q reads the setting %q, which the profile %q lacks; "+
					"add it under settings", p.Build, key, name)
			} else if s.Type == wire.SettingText && s.Pattern == "" {
				r.add(path, "is refused: the build %q is given the text %q of the profile %q, which could be made to "+
					"mean anything there; give it a pattern, such as '[\\w ]*'", p.Build, key, name)
			}
		}
	}
	return r.err()
}
