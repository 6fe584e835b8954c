// Package openfiles divides the process's limit on open files, so that neither engines nor clients can take what the other needs.
package openfiles

import "math"

// Shares are how many files each use may have open. The rest is for discovery, config files and nvidia-smi.
type Shares struct {
	// Limit is the process's own.
	Limit            int
	Engines, Clients int
}

// Divide keeps half the files from the engines, or 2,048 if that is less, and gives clients three quarters of those.
func Divide() Shares {
	const mostReserved = 2048
	limit := int(min(systemLimit(), math.MaxInt32))
	reserved := min(limit/2, mostReserved)
	return Shares{Limit: limit, Engines: max(limit-reserved, 1), Clients: max(reserved*3/4, 1)}
}
