//go:build !unix

package fetch

import "math"

func openFileLimit() uint64 { return math.MaxUint64 }
