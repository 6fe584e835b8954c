package config

import (
	"fmt"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// URL is an http(s) URL or a bare host:port. It is nil inside when the key is absent.
type URL struct{ *url.URL }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *URL) UnmarshalText(text []byte) (err error) {
	u.URL, err = targeturl.Parse(string(text))
	return err
}

// EngineURL is a URL that may also name a Unix socket. It is nil inside when the key is absent.
type EngineURL struct{ *url.URL }

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *EngineURL) UnmarshalText(text []byte) error {
	start := variableHost.Find(text)
	host, err := setting.ExpandEnv(string(start), os.Getenv)
	if err != nil {
		return err
	}
	u.URL, err = targeturl.ParseEngine(host + string(text[len(start):]))
	return err
}

// variableHost matches up to a host such as ${HOST_IP}, for pods that share one ConfigMap. A $ in a path or a password is plain text.
var variableHost = regexp.MustCompile(`^(?i:https?://)?\[?\$\{\w+\}`)

// String is empty for an absent URL.
func (u URL) String() string {
	if u.URL == nil {
		return ""
	}
	return u.URL.String()
}

// Size is a number of bytes, written as 32MiB or 65536. As in Prometheus, MB means MiB.
type Size int64

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmg])i?)?b?$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(string(text)))
	if parts == nil {
		return fmt.Errorf("%q is not a size such as 32MiB", text)
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	bytes := number * map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[parts[2]]
	if err != nil || bytes < 1 || bytes > 1<<30 {
		return fmt.Errorf("%q is not between 1B and the limit of 1GiB", text)
	}
	*s = Size(bytes)
	return nil
}

// User is a user's id, written as that number or as the user's name.
type User uint32

// UnmarshalText implements encoding.TextUnmarshaler.
func (u *User) UnmarshalText(text []byte) error {
	number := string(text)
	if _, err := strconv.ParseUint(number, 10, 32); err != nil {
		if named, err := user.Lookup(number); err == nil {
			number = named.Uid
		}
	}
	id, err := strconv.ParseUint(number, 10, 32)
	if err != nil {
		return fmt.Errorf("no user here is named %.64q; write the numeric id that `id -u` shows on the engines' host", text)
	}
	*u = User(id)
	return nil
}

// MappingsMode says how the GPUStack server's mappings are used.
type MappingsMode string

// The values of gpustack.mappings.
const (
	MappingsOverlay MappingsMode = "overlay"
	MappingsReplace MappingsMode = "replace"
	MappingsIgnore  MappingsMode = "ignore"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *MappingsMode) UnmarshalText(text []byte) error {
	return choose(m, text, MappingsOverlay, MappingsReplace, MappingsIgnore)
}

// CleanupMode says whether orphans are deleted.
type CleanupMode string

// The values of cleanup.mode.
const (
	CleanupReport CleanupMode = "report"
	CleanupDelete CleanupMode = "delete"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *CleanupMode) UnmarshalText(text []byte) error {
	return choose(m, text, CleanupReport, CleanupDelete)
}

func choose[Word ~string](out *Word, text []byte, words ...Word) error {
	word := Word(strings.ToLower(string(text)))
	if !slices.Contains(words, word) {
		return fmt.Errorf("%q is not one of %v", text, words)
	}
	*out = word
	return nil
}
