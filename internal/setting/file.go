// Package setting reads what a setting points to: a token file, or environment variables.
package setting

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// ReadToken returns the file's only line. A missing file matches fs.ErrNotExist. No error holds the token, or a path that may be one.
func ReadToken(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("the token file cannot be read: %w", WithoutPath(err))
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

// WithoutPath takes the file's name out of an error of reading a secret. People type the secret itself in its place by mistake.
func WithoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w (the file's name is not shown, in case that is the secret itself, typed by mistake)", failed.Err)
	}
	return err
}

// TrimBOM removes the byte order mark with which Windows editors start a UTF-8 file.
func TrimBOM(content []byte) []byte { return bytes.TrimPrefix(content, []byte("\uFEFF")) }
