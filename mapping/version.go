package mapping

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// release is the numbers at the start of a version, without trailing zeros, so that 0.11 equals 0.11.0.
// Suffixes are ignored: 0.11.0rc2 already has the metrics of 0.11.0.
type release []int

var (
	releasePattern     = regexp.MustCompile(`^[vV]?(\d{1,9}(?:\.\d{1,9})*)(?:\D|$)`)
	placeholderPattern = regexp.MustCompile(`(?i)^(?:$|dev$|v?0\.1\.dev|v?0\.0\.0(?:\D|$))`)
)

// IsPlaceholder reports whether a version is empty, or is what a build says when it does not know its own.
func IsPlaceholder(version string) bool {
	return placeholderPattern.MatchString(strings.TrimSpace(version))
}

func parseRelease(text string) (release, bool) {
	found := releasePattern.FindStringSubmatch(text)
	if found == nil {
		return nil, false
	}
	var numbers release
	for part := range strings.SplitSeq(found[1], ".") {
		number, _ := strconv.Atoi(part) // The pattern admits only short runs of digits.
		numbers = append(numbers, number)
	}
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	return numbers, true
}

// version is what an engine says it runs.
type version struct {
	text    string
	release release
	// numeric is false for a placeholder and for a build name such as b9222.
	numeric bool
}

func parseVersion(text string) version {
	v := version{text: strings.TrimSpace(text)}
	if !IsPlaceholder(v.text) {
		v.release, v.numeric = parseRelease(v.text)
	}
	return v
}

// versionRange holds if all the conditions of any one alternative do. With no
// alternatives it is one of GPUStack's keys that is no range, and holds for its own text.
type versionRange struct {
	text         string
	alternatives [][]condition
}

type condition struct {
	// orders lists the results of comparing a version with the bound that satisfy it.
	orders []int
	bound  release
}

var (
	conditionPattern = regexp.MustCompile(`^(>=|<=|==|!=|>|<|=|)\s*([vV]?\d+(?:\.\d+)*(?:[.+_-]?[a-wA-W][\w.+-]*|\+[\w.]+)?)(?:\s*,\s*|\s+|$)`)
	ordersOf         = map[string][]int{">=": {0, 1}, "<=": {-1, 0}, ">": {1}, "<": {-1}, "!=": {-1, 1}, "==": {0}, "=": {0}, "": {0}}
)

func parseRange(text string) (*versionRange, error) {
	parsed := &versionRange{text: strings.TrimSpace(text)}
	invalid := fmt.Errorf(`%q is not a version range; write it like ">=0.9.0, <0.11.0"`, text)
	for alternative := range strings.SplitSeq(text, "||") {
		var conditions []condition
		for rest := strings.TrimSpace(alternative); rest != "" || len(conditions) == 0; {
			found := conditionPattern.FindStringSubmatch(rest)
			if found == nil {
				return nil, invalid
			}
			bound, isRelease := parseRelease(found[2])
			if !isRelease || (found[1] == "" && IsPlaceholder(found[2])) {
				return nil, invalid
			}
			conditions = append(conditions, condition{ordersOf[found[1]], bound})
			rest = rest[len(found[0]):]
		}
		parsed.alternatives = append(parsed.alternatives, conditions)
	}
	return parsed, nil
}

func (r *versionRange) holds(v version) bool {
	if r.alternatives == nil {
		return v.text != "" && r.text == v.text
	}
	fails := func(c condition) bool {
		return !slices.Contains(c.orders, cmp.Compare(slices.Compare(v.release, c.bound), 0))
	}
	return v.numeric && slices.ContainsFunc(r.alternatives, func(all []condition) bool { return !slices.ContainsFunc(all, fails) })
}
