// Package variables fills in ${NAME} in the few settings that differ between the pods that share one config file.
package variables

import (
	"cmp"
	"fmt"
	"regexp"
)

var pattern = regexp.MustCompile(`\$\{\w+\}`)

// Expand replaces each ${NAME} with its value, which must not be empty. Any other $ is plain text.
func Expand(text string, getenv func(string) string) (expanded string, err error) {
	expanded = pattern.ReplaceAllStringFunc(text, func(variable string) string {
		name := variable[len("${") : len(variable)-len("}")]
		value := getenv(name)
		if value == "" {
			err = cmp.Or(err, fmt.Errorf("the environment variable %s is unset or empty", name))
		}
		return value
	})
	return expanded, err
}
