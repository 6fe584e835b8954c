// Package figure has numbers that may be unknown, and writes them for people.
package figure

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Dash stands for what is not known.
const Dash = "–"

// Figure is a number that may be unknown, as the zero value is.
type Figure struct {
	Value float64
	Known bool
}

// Of is unknown for a value that is not finite.
func Of(value float64) Figure {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return Figure{}
	}
	return Figure{value, true}
}

// Plus adds up those of the two that are known.
func (f Figure) Plus(other Figure) Figure {
	if !f.Known && !other.Known {
		return Figure{}
	}
	return Of(f.Value + other.Value)
}

// Exceeds also holds for any known figure against an unknown one.
func (f Figure) Exceeds(other Figure) bool { return f.Known && (!other.Known || f.Value > other.Value) }

// Greater is the greater of those that are known.
func (f Figure) Greater(other Figure) Figure {
	if other.Exceeds(f) {
		return other
	}
	return f
}

// Lesser is the lesser of those that are known.
func (f Figure) Lesser(other Figure) Figure {
	if !f.Known || other.Known && other.Value < f.Value {
		return other
	}
	return f
}

// Over divides.
func (f Figure) Over(divisor float64) Figure {
	if !f.Known {
		return f
	}
	return Of(f.Value / divisor)
}

// Is reports whether it is known to have this value.
func (f Figure) Is(value float64) bool { return f.Known && f.Value == value }

// MarshalJSON writes at most four decimals, and null for an unknown figure in a list. Fields leave theirs out.
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Known {
		return []byte("null"), nil
	}
	whole, fraction := math.Modf(f.Value)
	rounded := whole + math.Round(fraction*1e4)/1e4
	return strconv.AppendFloat(nil, rounded, 'g', 15, 64), nil
}

// UnmarshalJSON takes null for unknown.
func (f *Figure) UnmarshalJSON(text []byte) error {
	var value *float64
	err := json.Unmarshal(text, &value)
	if *f = (Figure{}); value != nil {
		*f = Of(*value)
	}
	return err
}

// Count writes a whole number in about five characters.
func (f Figure) Count() string {
	switch value := f.Value; {
	case !f.Known:
		return Dash
	case value < 99_999.5:
		return strconv.FormatFloat(value, 'f', 0, 64)
	case value < 999_500:
		return fmt.Sprintf("%.0fk", value/1e3)
	case value < 999.5e6:
		return fmt.Sprintf("%.3gM", value/1e6)
	default:
		return fmt.Sprintf("%.0e", value)
	}
}

// Rate is Count with a decimal for a slow rate.
func (f Figure) Rate() string {
	if f.Value > 0 && f.Value < 9.95 {
		return fmt.Sprintf("%.1f", max(f.Value, 0.1))
	}
	return f.Count()
}

// Percent writes a ratio. One that is above 0 never reads as 0%.
func (f Figure) Percent() string {
	switch {
	case !f.Known:
		return Dash
	case f.Value > 0 && f.Value < 0.005:
		return "<1%"
	default:
		return Figure{f.Value * 100, true}.Count() + "%"
	}
}

// Seconds writes a latency.
func (f Figure) Seconds() string {
	switch {
	case !f.Known:
		return Dash
	case f.Value < 0.9995:
		return fmt.Sprintf("%.0fms", f.Value*1000)
	case f.Value < 9.95:
		return fmt.Sprintf("%.1fs", f.Value)
	default:
		return f.Count() + "s"
	}
}

// Bytes writes an amount of memory.
func (f Figure) Bytes() string {
	switch {
	case !f.Known:
		return Dash
	case f.Value < 1<<30:
		return fmt.Sprintf("%.0f MiB", f.Value/(1<<20))
	default:
		return fmt.Sprintf("%.1f GiB", f.Value/(1<<30))
	}
}

// Duration writes how long something has lasted, in its largest fitting unit.
func Duration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	default:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
}

// Plural writes a count with its noun.
func Plural(count float64, noun string) string {
	text := Of(count).Count()
	if text == "1" {
		return "1 " + noun
	}
	return text + " " + noun + "s"
}

// In writes a whole number with its unit.
func (f Figure) In(unit string) string {
	if !f.Known {
		return Dash
	}
	return f.Count() + " " + unit
}
