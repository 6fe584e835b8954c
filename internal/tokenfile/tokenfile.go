// Package tokenfile reads a bearer token from a file.
package tokenfile

import (
	"fmt"
	"os"
	"strings"
)

// Read returns the file's only line. A missing file matches fs.ErrNotExist. No error holds the token.
func Read(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if token == "" {
		return "", fmt.Errorf("token file %s is empty", path)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("token file %s must hold one line of ASCII text, saved as UTF-8", path)
	}
	return token, nil
}
