package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"
)

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxHints go by the end of the library's message.
var syntaxHints = map[string]string{
	"cannot start any token": "; indent with spaces, not tabs, and quote a value that starts with >, @ or `",
	"',' or '}'":             "; inside { } and [ ], quote a value that holds a comma, a brace or a bracket, as a selector may",
	"',' or ']'":             "; inside { } and [ ], quote a value that holds a comma, a brace or a bracket, as a selector may",
	"'-' indicator":          "; check the indent",
	"expected key":           "; check the indent",
}

// syntaxError finds the line itself, as the first at which the file fails in this way.
// The library names the line where the enclosing block began, which may be far above.
func syntaxError(file string, data []byte, err error) error {
	lineEnds, end := []int{}, 0
	for line := range bytes.Lines(data) {
		end += len(line)
		lineEnds = append(lineEnds, end)
	}
	line := 1 + sort.Search(len(lineEnds)-1, func(i int) bool { return firstError(data[:lineEnds[i]]) == err.Error() })
	message := libraryPrefix.ReplaceAllString(err.Error(), "")
	for ending, hint := range syntaxHints {
		if strings.HasSuffix(err.Error(), ending) {
			message += hint
		}
	}
	// The library repeats the name, which may be a password.
	if strings.HasPrefix(message, "unknown anchor") {
		message = "no anchor has this name; a value that starts with * needs quotes"
	}
	if bytes.ContainsRune(data, '\u00a0') {
		message += "; the file holds a no-break space, which YAML does not take for a space"
	}
	return fmt.Errorf("%s:%d: %s", file, line, message)
}

func firstError(data []byte) string {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
	}
}
