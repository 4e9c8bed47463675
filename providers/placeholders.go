package providers

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	placeholder = regexp.MustCompile(`\$?\{[a-z][A-Za-z0-9_.-]*\}`)
	secretName  = regexp.MustCompile(`^\{secret\.([A-Za-z][A-Za-z0-9_]*)\}$`)
	settingKey  = regexp.MustCompile(`^\{setting\.([a-z][a-z0-9_]*)\}$`)
)

// Fill replaces each {name} that values has, in one pass, so that no value is taken for a placeholder.
// It leaves ${name}, which is a shell's variable.
func Fill(text string, values map[string]string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		if value, ok := values[found[1:len(found)-1]]; ok && found[0] != '$' {
			return value
		}
		return found
	})
}

// Templates lists the values of a build in which placeholders are filled.
func (b Build) Templates() []string {
	texts := slices.Concat(b.Command, []string{b.Dir}, slices.Collect(maps.Values(b.Env)))
	if b.Wrap != nil {
		texts = slices.AppendSeq(texts, maps.Values(b.Wrap.Files))
	}
	return texts
}

func (b Build) mentioned(kind *regexp.Regexp) (names []string) {
	for _, text := range b.Templates() {
		for _, found := range placeholder.FindAllString(text, -1) {
			if name := kind.FindStringSubmatch(found); name != nil {
				names = append(names, name[1])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SecretNames lists the NAME of each {secret.NAME}, which is filled on the machine where the game starts.
func (b Build) SecretNames() []string { return b.mentioned(secretName) }

// SecretVariable names the variable that holds a secret on that machine.
func SecretVariable(name string) string { return "WORLDTREE_GAME_SECRET_" + strings.ToUpper(name) }

// SettingsAtStart lists the KEY of each {setting.KEY}, which only the wrapper fills.
func (b Build) SettingsAtStart() []string {
	if b.Wrap == nil {
		return nil
	}
	return b.mentioned(settingKey)
}

// SettingKeys lists the settings that a wrapped game is given, at its start or by its console.
func (b Build) SettingKeys() []string {
	if b.Wrap == nil {
		return nil
	}
	return append(b.SettingsAtStart(), slices.Sorted(maps.Keys(b.Wrap.Console.Settings))...)
}
