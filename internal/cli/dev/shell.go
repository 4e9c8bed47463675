package dev

import (
	"regexp"
	"runtime"
	"strings"
)

// shell spells the commands that are printed for a person to paste.
type shell struct {
	plain   *regexp.Regexp
	escapes *strings.Replacer
	// call stands before a program whose name is in quotes.
	call string
	// signIn takes the manager's URL and a token, and join a proxy's code.
	signIn, join string
}

var (
	posix = shell{
		plain:   regexp.MustCompile(`^[\w./:@+-][\w./:@+=-]*$`),
		escapes: strings.NewReplacer("'", `'\''`),
		signIn: `  export WORLDTREE_URL=%s WORLDTREE_TOKEN=%s
  curl -s "$WORLDTREE_URL/v1/proxies"
`,
		join: `  GUEST=$(curl -s -X POST "$WORLDTREE_URL/v1/guest" | sed 's/.*"token":"\([^"]*\)".*/\1/')
  curl -s -X POST -H "Authorization: Bearer $GUEST" "$WORLDTREE_URL/v1/proxies/%s/join?wait=30s"
`,
	}
	// To PowerShell, curl may be another command than curl.exe, curly quotes are quotes, and 007 is a number.
	powershell = shell{
		plain:   regexp.MustCompile(`^(--|--?[A-Za-z][\w-]*|(\.[\\/]|[A-Za-z]:\\)?[A-Za-z][\w.\\/-]*)$`),
		escapes: strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛"),
		call:    "& ",
		signIn: `  $env:WORLDTREE_URL = %s; $env:WORLDTREE_TOKEN = '%s'
  (Invoke-RestMethod "$env:WORLDTREE_URL/v1/proxies").items
`,
		join: `  $guest = (Invoke-RestMethod -Method Post "$env:WORLDTREE_URL/v1/guest" ` +
			`-ContentType application/json).token
  Invoke-RestMethod -Method Post -Headers @{Authorization = "Bearer $guest"} ` +
			`"$env:WORLDTREE_URL/v1/proxies/%s/join?wait=30s" -ContentType application/json
`,
	}
)

func localShell() shell {
	if runtime.GOOS == "windows" {
		return powershell
	}
	return posix
}

// CommandLine spells a command for this machine's shell: PowerShell on Windows, and a POSIX one elsewhere.
func CommandLine(program string, args ...string) string { return localShell().line(program, args...) }

func (s shell) line(program string, args ...string) string {
	line := s.quote(program)
	if line != program {
		line = s.call + line
	}
	for _, arg := range args {
		line += " " + s.quote(arg)
	}
	return line
}

// quote makes text one word.
func (s shell) quote(text string) string {
	if s.plain.MatchString(text) {
		return text
	}
	return "'" + s.escapes.Replace(text) + "'"
}
