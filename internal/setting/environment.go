package setting

import (
	"fmt"
	"regexp"
)

var pattern = regexp.MustCompile(`\$\{\w+\}`)

// ExpandEnv replaces each ${NAME} with its value, which must not be empty. Any other $ is plain text.
func ExpandEnv(text string, getenv func(string) string) (expanded string, err error) {
	expanded = pattern.ReplaceAllStringFunc(text, func(variable string) string {
		name := variable[len("${") : len(variable)-len("}")]
		value := getenv(name)
		if value == "" && err == nil {
			err = fmt.Errorf("the environment variable %s is unset or empty", name)
		}
		return value
	})
	return expanded, err
}
