package bugreport

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/wildcard"
)

// redactor gives each private text a stand-in, which is the same wherever that text comes up.
type redactor struct {
	// known matches the names of hosts that the exporter knows of. No pattern could tell one such as gpu7 from a word.
	known *regexp.Regexp
	// publicLabels are patterns for the labels whose values may be shown.
	publicLabels []string
	standIns     map[string]string
}

func newRedactor(known, publicLabels []string) *redactor {
	r := &redactor{publicLabels: publicLabels, standIns: map[string]string{}}
	known = slices.DeleteFunc(slices.Clone(known), func(text string) bool { return text == "" })
	slices.SortFunc(known, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // So that a name is not replaced only in part.
	for i, text := range known {
		known[i] = regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
		if startsAWord.MatchString(text) {
			known[i] = `\b` + known[i]
		}
		if endsAWord.MatchString(text) {
			known[i] += `\b`
		}
	}
	r.known = regexp.MustCompile(`(?i)` + strings.Join(append(known, `\blocalhost\b`), "|"))
	return r
}

var (
	startsAWord, endsAWord = regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)

	addresses = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\b[a-z][a-z0-9+.-]*://[^\s"]+`,
		`\b[a-z0-9.-]*[a-z][a-z0-9.-]*:\d{2,5}\b`,
		`\d{1,3}(\.\d{1,3}){3}(:\d+)?`,
		`\b([a-z0-9-]+\.)+(com|net|org|io|ai|dev|cloud|edu|gov|cn|local|localdomain|internal|lan|corp|svc|example|test|invalid)\b(\.[a-z]{2}\b)?`,
		`\S+\.sock\b`,
	}, "|"))
	mayBeIPv6 = regexp.MustCompile(`(?i)[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*(\.\d+){0,3}(%\w+)?`)
	apiKeys   = regexp.MustCompile(`\b(hf_|sk-|nvapi-)[\w-]{16,}`)

	// These are the parts of a finding's evidence that name a shard, another target, a certificate's hosts, or a file or route.
	shardName      = regexp.MustCompile(`^Shard (.*?): `)
	idlePeer       = regexp.MustCompile(`while .* has had nothing to do`)
	certifiedHosts = regexp.MustCompile(`certificate is valid for .*?, not \S+`)
	path           = regexp.MustCompile(` /[^\s/]+/[^\s:]+`)
	plainValue     = regexp.MustCompile(`(?i)^(|[-+]?(\d{1,12}(\.\d+)?(e[-+]?\d+)?|inf)|true|false|none|auto)$`)
	// oneOfASet is a value such as prefill_cache, 5xx or /v1/completions. One with dots, dashes or spaces may name a host.
	oneOfASet = regexp.MustCompile(`^[\w/{}]*$`)
	// plainVersion may look like an address, as vLLM's 0.10.1.1 does.
	plainVersion    = regexp.MustCompile(`^v?\d{1,2}\.[\w.+-]{1,40}$`)
	secretLabelName = regexp.MustCompile(`(?i)key|secret|passw|auth|user|token(_|$)`)
)

func (r *redactor) standIn(kind, text string) string {
	if r.standIns[text] == "" {
		r.standIns[text] = fmt.Sprint(kind, "-", len(r.standIns)+1)
	}
	return r.standIns[text]
}

func (r *redactor) host(name string) string { return r.standIn("host", name) }

// text replaces host names and addresses.
func (r *redactor) text(text string) string {
	return r.known.ReplaceAllStringFunc(r.withoutAddresses(text), r.host)
}

// model keeps only the end of a path. A host is often named after its model, so its name is not looked for inside a word.
func (r *redactor) model(name string) string {
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
		name = filepath.Base(name)
	}
	parts := strings.Split(r.withoutAddresses(name), "/")
	for i, part := range parts {
		if part != "" && r.known.FindString(part) == part {
			parts[i] = r.host(part)
		}
	}
	return strings.Join(parts, "/")
}

func (r *redactor) version(version string) string {
	if plainVersion.MatchString(version) {
		return version
	}
	return r.text(version)
}

func (r *redactor) withoutAddresses(text string) string {
	text = mayBeIPv6.ReplaceAllStringFunc(apiKeys.ReplaceAllString(text, "secret"), func(found string) string {
		if _, err := netip.ParseAddr(found); err == nil {
			return r.host(found)
		}
		if _, err := netip.ParseAddr(strings.TrimSuffix(found, ":")); err == nil { // An error's text may go on after a colon.
			return r.host(found) + ":"
		}
		return found
	})
	return addresses.ReplaceAllStringFunc(text, r.host)
}

func (r *redactor) evidence(text string) string {
	if found := shardName.FindStringSubmatch(text); found != nil && !plainValue.MatchString(found[1]) {
		text = "Shard " + r.standIn("value", found[1]) + ": " + text[len(found[0]):]
	}
	text = idlePeer.ReplaceAllString(text, "while another replica or shard has had nothing to do")
	text = certifiedHosts.ReplaceAllString(text, "certificate is valid for other hosts only")
	return r.text(path.ReplaceAllString(text, " (a path)"))
}

// labelValue keeps only what is known to be harmless, since an engine may put anything in a label.
func (r *redactor) labelValue(name, value string) string {
	isPublic := slices.ContainsFunc(r.publicLabels, func(pattern string) bool { return wildcard.Match(pattern, name) })
	switch {
	case isPublic && strings.Contains(name, "model"):
		return r.model(value)
	case isPublic && name == "version":
		return r.version(value)
	case isPublic && oneOfASet.MatchString(value):
		return r.text(value)
	case plainValue.MatchString(value) && !secretLabelName.MatchString(name):
		return value
	default:
		return r.standIn("value", value)
	}
}
