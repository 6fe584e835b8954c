// Package wildcard matches the patterns of settings, in which * is any text. Unlike path.Match, that includes a slash,
// which model names have.
package wildcard

import "strings"

// Match reports whether the whole text fits the pattern.
func Match(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	if len(pieces) == 1 {
		return pattern == text
	}
	first, middle, last := pieces[0], pieces[1:len(pieces)-1], pieces[len(pieces)-1]
	rest, found := strings.CutPrefix(text, first)
	for i := 0; found && i < len(middle); i++ {
		_, rest, found = strings.Cut(rest, middle[i])
	}
	return found && strings.HasSuffix(rest, last)
}
