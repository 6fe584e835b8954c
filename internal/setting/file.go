// Package setting reads what a setting points to: a token file, or environment variables.
package setting

import (
	"bytes"
	"fmt"
	"os"
	"strings"
)

// ReadToken returns the file's only line. A missing file matches fs.ErrNotExist. No error holds the token.
func ReadToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(TrimBOM(content)))
	if token == "" {
		return "", fmt.Errorf("token file %s is empty", path)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", fmt.Errorf("token file %s must hold one line of ASCII text, saved as UTF-8", path)
	}
	return token, nil
}

// TrimBOM removes the byte order mark with which Windows editors start a UTF-8 file.
func TrimBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\uFEFF")) }
