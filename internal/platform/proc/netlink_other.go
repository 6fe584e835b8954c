//go:build !linux

package proc

import "errors"

func listenersFromNetlink() ([]Listener, error) { return nil, errors.ErrUnsupported }
