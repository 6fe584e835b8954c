//go:build !unix

package openfiles

import "math"

func systemLimit() uint64 { return math.MaxUint64 }
