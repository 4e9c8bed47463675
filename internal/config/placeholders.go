package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

var (
	// bracedWord leaves out JSON, and most of Lua and YAML, by their quotes, spaces, commas and equals signs.
	bracedWord = regexp.MustCompile(`\$?\{ *[A-Za-z][^{}"'\s=,]* *\}`)
	// addressWord is refused in any command if it is unknown. Other slips in an unwrapped build are only warned of,
	// since files that were applied before may hold them.
	addressWord = regexp.MustCompile(`(?i)^(host|ports?([._:].*)?|sdk[._].*)$`)
	// otherWord and addressWord are what looks like a placeholder. Any other word in braces is the game's own.
	otherWord = regexp.MustCompile(`(?i)^(map|bind|folder|max[._-]?players|proxy|ticket|host\.label|` +
		`rcon[._-]?pass(word)?|(rcon|settings?|secrets?)\..*)$`)
	// dottedWord cannot be a shell's variable.
	dottedWord    = regexp.MustCompile(`^\w+\.`)
	shellVariable = regexp.MustCompile(`\$\{?(PORT_[A-Z0-9_]+|` + folderVariable + `)\}?`)
	shellFlag     = regexp.MustCompile(`(?i)^(-[a-z]*c|-command)$`)

	sdkPlaceholders = []string{"{sdk.http_port}", "{sdk.grpc_port}"}
)

// template is a value of a build in which placeholders are filled.
type template struct {
	path, text string
	// strict says whether a slip with a word is refused, or only warned of.
	strict func(word string) bool
}

func templatesOf(path string, b *providers.Build, known []string) []template {
	always := func(string) bool { return true }
	inCommand := func(word string) bool {
		return addressWord.MatchString(word) && !slices.Contains(known, "{"+word+"}")
	}
	inEnv := func(string) bool { return false }
	if b.Wrap != nil {
		inCommand, inEnv = always, always
	}
	all := []template{{path + ".dir", b.Dir, always}}
	for i, arg := range b.Command {
		all = append(all, template{item(path+".command", i), arg, inCommand})
	}
	for _, name := range sortedKeys(b.Env) {
		all = append(all, template{child(path+".env", shown(name)), b.Env[name], inEnv})
	}
	if b.Wrap != nil {
		for _, name := range sortedKeys(b.Wrap.Files) {
			all = append(all, template{child(path+".wrap.files", shown(name)), b.Wrap.Files[name], always})
		}
	}
	return all
}

// placeholdersOf lists what is filled in a build's templates.
func placeholdersOf(b *providers.Build, ports []string) []string {
	known := append(slices.Clone(ports), "{bind}")
	if b.Wrap != nil || b.SDK != providers.SDKAgones {
		known = append(known, "{map}")
	}
	if b.Wrap != nil {
		known = append(known, "{folder}", "{max_players}")
	}
	if b.Wrap != nil && b.Wrap.Console.RCON != "" {
		known = append(known, "{rcon.password}")
	}
	if b.UsesAgonesSDK() {
		known = append(known, sdkPlaceholders...)
	}
	for _, name := range b.SecretNames() {
		known = append(known, "{secret."+name+"}")
	}
	for _, key := range b.SettingsAtStart() {
		known = append(known, "{setting."+key+"}")
	}
	return known
}

// checkTemplates looks at the placeholders in command, env, dir and wrap.files.
func checkTemplates(r *report, path string, b *providers.Build, ports []string) {
	if ports == nil {
		return
	}
	known := placeholdersOf(b, ports)
	templates := templatesOf(path, b, known)
	for _, t := range templates {
		for _, found := range bracedWord.FindAllString(t.text, -1) {
			checkBracedWord(r, t, found, known)
		}
	}
	checkSecrets(r, path, b)
	for i, arg := range b.Command {
		if found := shellVariable.FindString(arg); found != "" && (i == 0 || !shellFlag.MatchString(b.Command[i-1])) {
			r.warn(item(path+".command", i), "has %.80s, which the game gets as text, "+
				"since no shell runs the command; use a placeholder such as %s, or [sh, -c, 'exec …']", found, ports[0])
		}
	}
	if b.Wrap == nil {
		return
	}
	mentions := func(text string) bool {
		return slices.ContainsFunc(templates, func(t template) bool { return strings.Contains(t.text, text) })
	}
	if b.Wrap.Console.RCON != "" && !mentions("{rcon.password}") {
		r.warn(path+".wrap.console.rcon", "signs in with a password that the game is never given; "+
			"put {rcon.password} in command, env or files")
	}
	if b.Wrap.Folder != nil && !mentions("{folder}") && !mentions(folderVariable) {
		r.warn(path+".wrap.folder", "is kept, but the game is never pointed to it, so its world may be lost; "+
			"put {folder} in command, env, dir or files, unless the game reads %s", folderVariable)
	}
}

// checkSecrets keeps them, and what owners choose, out of the paths that are run and that errors quote.
func checkSecrets(r *report, path string, b *providers.Build) {
	given := func(text string) bool {
		return strings.Contains(text, "{secret.") || strings.Contains(text, "{setting.")
	}
	if given(b.Dir) {
		r.add(path+".dir", "cannot have a secret or a setting; give the folder itself")
	}
	for i, arg := range b.Command {
		if at := item(path+".command", i); i == 0 && given(arg) {
			r.add(at, "cannot have a secret or a setting; name the program itself")
		} else if strings.Contains(arg, "{secret.") {
			r.warn(at, "has a secret, which every user of the machine can read in a command line; prefer env")
		}
	}
}

func checkBracedWord(r *report, t template, found string, known []string) {
	placeholder, dollar := strings.CutPrefix(found, "$")
	word := strings.Trim(placeholder, "{ }")
	isKnown := slices.Contains(known, placeholder)
	complain := r.warn
	if t.strict(word) || dollar && isKnown && strings.HasPrefix(word, "port.") {
		complain = r.add
	}
	switch {
	case isKnown && dollar:
		complain(t.path, "has %s, and a placeholder takes no $; write %s, "+
			"or for a shell's variable a name in capitals, such as ${PORT_GAME}", found, placeholder)
	case isKnown, dollar && !dottedWord.MatchString(word):
	case addressWord.MatchString(word) || otherWord.MatchString(word) || misspelt(word):
		complain(t.path, "has %s", whyUnfilled(r, placeholder, known))
	}
}

// misspelt is only for the long names, since a short one is a letter away from words that games use.
func misspelt(word string) bool {
	return len(word) < 20 && slices.ContainsFunc([]string{"folder", "max_players"}, func(name string) bool {
		return distance(strings.ToLower(word), name) == 1
	})
}

// whyUnfilled names a placeholder that a build does not have, with the cause and the remedy.
func whyUnfilled(r *report, placeholder string, known []string) string {
	switch {
	case slices.Contains(sdkPlaceholders, placeholder):
		return placeholder + ", which needs sdk: agones; set that, or remove the placeholder"
	case placeholder == "{folder}" || placeholder == "{max_players}":
		return placeholder + ", which is filled only in a build with wrap; add that, or give the value itself"
	case placeholder == "{rcon.password}":
		return placeholder + ", which needs wrap.console.rcon; name the RCON port there, or remove the placeholder"
	case placeholder == "{map}":
		return placeholder + ", which is not known when a game with sdk: agones starts; read MAP from its annotations"
	case strings.HasPrefix(placeholder, "{setting."):
		return fmt.Sprintf("%.80q, which needs wrap and a key in lower case; a linked game reads its settings in start",
			placeholder)
	case strings.HasPrefix(placeholder, "{secret."):
		return fmt.Sprintf("%.80q, whose name must be letters, digits and _", placeholder)
	}
	return fmt.Sprintf("the unknown placeholder %.80q; %s", placeholder, r.suggest(placeholder, known))
}
