// Package version orders the versions that engines report, few of which are semantic ones, and reads ranges of them.
package version

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

var (
	releasePattern     = regexp.MustCompile(`^[vV]?(\d{1,9}(?:\.\d{1,9})*)(?:\D|$)`)
	placeholderPattern = regexp.MustCompile(`(?i)^(?:$|dev$|v?0\.1\.dev|v?0\.0\.0(?:\D|$))`)
)

// IsPlaceholder reports whether a version is empty, or is what a build says when it does not know its own.
func IsPlaceholder(version string) bool {
	return placeholderPattern.MatchString(strings.TrimSpace(version))
}

// normalise turns the numbers at the start of a version into a semantic version, or returns nil if there are none.
// Suffixes are dropped, because 0.11.0rc2 already has the metrics of 0.11.0.
func normalise(text string) *semver.Version {
	found := releasePattern.FindStringSubmatch(text)
	if found == nil {
		return nil
	}
	var core [3]uint64
	var further []string
	for i, part := range strings.Split(found[1], ".") {
		number, _ := strconv.ParseUint(part, 10, 64) // The pattern admits only short runs of digits.
		if i < len(core) {
			core[i] = number
		} else {
			further = append(further, strconv.FormatUint(number, 10))
		}
	}
	for len(further) > 0 && further[len(further)-1] == "0" {
		further = further[:len(further)-1]
	}
	if len(further) > 0 {
		// 0.9.0.1 becomes 0.9.1-1, which sorts where it should: after 0.9.0 and before 0.9.1.
		core[2]++
	}
	return semver.New(core[0], core[1], core[2], strings.Join(further, "."), "")
}

// Version is what an engine says it runs.
type Version struct {
	text string
	// semantic is nil for a placeholder, and for a build name such as b9222.
	semantic *semver.Version
}

// Parse takes any text.
func Parse(text string) Version {
	v := Version{text: strings.TrimSpace(text)}
	if !IsPlaceholder(v.text) {
		v.semantic = normalise(v.text)
	}
	return v
}

// IsComparable is false for a version that no range of numbers can hold.
func (v Version) IsComparable() bool { return v.semantic != nil }

// Range holds if any of its alternatives does. One with only a Text holds for exactly that text.
type Range struct {
	Text         string
	alternatives []*semver.Constraints
}

const (
	wildcardBound = `(?:[vV]?\d+\.){0,2}[xX*](?:\.[xX*]){0,2}`
	versionBound  = `[vV]?\d+(?:\.\d+)*(?:[.+_-]?[a-wA-W][\w.+-]*|\+[\w.]+)?`
)

var comparisonPattern = regexp.MustCompile(`^(>=|<=|==|!=|>|<|=|\^|~|)\s*(?:(` + wildcardBound + `)|(` + versionBound + `))(?:\s*,\s*|\s+|$)`)

// ParseRange reads comparisons such as ">=0.9.0, <0.11.0", with || between alternatives.
func ParseRange(text string) (*Range, error) {
	parsed := &Range{Text: strings.TrimSpace(text)}
	for alternative := range strings.SplitSeq(text, "||") {
		constraints, err := semver.NewConstraint(normaliseComparisons(alternative))
		if err != nil {
			return nil, fmt.Errorf(`%q is not a version range; write it like ">=0.9.0, <0.11.0"`, text)
		}
		constraints.IncludePrerelease = true // Four-part versions are written as prereleases.
		parsed.alternatives = append(parsed.alternatives, constraints)
	}
	return parsed, nil
}

// normaliseComparisons rewrites comparisons that must all hold in semver's syntax. It returns "" if one is malformed.
func normaliseComparisons(text string) string {
	var comparisons []string
	for rest := strings.TrimSpace(text); rest != ""; {
		found := comparisonPattern.FindStringSubmatch(rest)
		if found == nil {
			return ""
		}
		operator, wildcard, written := strings.Replace(found[1], "==", "=", 1), found[2], found[3]
		switch bound := normalise(written); {
		case wildcard != "":
			comparisons = append(comparisons, operator+strings.ToLower(wildcard))
		case bound == nil, operator == "" && IsPlaceholder(written):
			return ""
		case (operator == "^" || operator == "~") && bound.Prerelease() == "":
			// These depend on how many numbers were written.
			comparisons = append(comparisons, operator+releasePattern.FindStringSubmatch(written)[1])
		default:
			// All three numbers, or semver would take <=0.9 to include 0.9.2.
			comparisons = append(comparisons, operator+bound.String())
		}
		rest = rest[len(found[0]):]
	}
	return strings.Join(comparisons, ", ")
}

// Holds reports whether the version is in the range.
func (r *Range) Holds(v Version) bool {
	if r.alternatives == nil {
		return v.text != "" && r.Text == v.text
	}
	return v.semantic != nil && slices.ContainsFunc(r.alternatives, func(all *semver.Constraints) bool { return all.Check(v.semantic) })
}
