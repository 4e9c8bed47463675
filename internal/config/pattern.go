package config

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
)

const maxPattern = 2000

// pcreOnly finds look-arounds, atomic groups, back-references, possessive repeats and escapes that Go lacks.
var pcreOnly = regexp.MustCompile(`\(\?(<?[=!]|>|P=)|\\[1-9kKhRZ]|[*+?}]\+`)

// checkPattern looks at a pattern for a line of a game's output, which needs each of the groups once.
// It returns nil for one that is at fault, or that the file does not give.
func checkPattern(r *report, path, pattern string, groups ...string) *syntax.Regexp {
	if !r.given(path) {
		return nil
	}
	if pattern == "" || len(pattern) > maxPattern {
		r.add(path, "is empty or too long; give a pattern of up to %d bytes", maxPattern)
		return nil
	}
	for _, c := range pattern {
		if isControl(c) || unicode.Is(unicode.Cf, c) {
			r.add(path, "holds the line break or invisible character %U, which lines are matched without; "+
				"remove it, and write the pattern on one line, in single quotes", c)
			return nil
		}
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl) // as regexp.Compile does
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		remedy := `put \ before any of ()[]{}*+?.|^$\ that the game prints`
		if pcreOnly.MatchString(cause.Expr) {
			remedy = "that is PCRE, and Go's patterns have no look-ahead, look-behind, back-reference or " +
				"possessive repeat, so match the text itself"
		}
		r.add(path, "is not a valid pattern: %s in `%.60s`; %s", cause.Code, cause.Expr, remedy)
		return nil
	}
	for _, group := range groups {
		names := parsed.CapNames()
		if first := slices.Index(names, group); first < 0 {
			r.add(path, `has no group called %s; mark the player's name like (?P<%[1]s>\w+)`, group)
		} else if slices.Contains(names[first+1:], group) {
			r.add(path, "has two groups called %s; keep one, and put the alternatives around it", group)
		}
	}
	return parsed
}

// anchored reports whether every match starts at the line's start, and not with a run of any characters.
func anchored(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginText, syntax.OpBeginLine:
		return true
	case syntax.OpCapture:
		return anchored(re.Sub[0])
	case syntax.OpConcat:
		return anchored(re.Sub[0]) && (len(re.Sub[0].Sub) > 0 || !startsWithAnything(re.Sub[1]))
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !anchored(sub) })
	}
	return false
}

func startsWithAnything(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpStar, syntax.OpPlus:
		return re.Sub[0].Op == syntax.OpAnyCharNotNL || re.Sub[0].Op == syntax.OpAnyChar
	case syntax.OpCapture, syntax.OpConcat, syntax.OpQuest:
		return startsWithAnything(re.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, startsWithAnything)
	}
	return false
}

func isControl(c rune) bool { return c != '\t' && unicode.IsControl(c) }
