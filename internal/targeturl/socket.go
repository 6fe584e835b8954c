package targeturl

import (
	"errors"
	"net/url"
	"path"
	"strings"
)

const (
	socketScheme = "unix"
	// longestSocketPath is what Linux has room for.
	longestSocketPath = 107
)

// OfSocket is the URL of an engine on a Unix socket. The socket's path stands in for the host,
// so that the URL's path is that of the metrics, as in any other.
func OfSocket(socket string) (*url.URL, error) {
	switch socket = path.Clean(socket); {
	case !path.IsAbs(socket) || socket == "/":
		return nil, errors.New("a Unix socket needs its whole path, as in unix:///run/llm/chat.sock")
	case len(socket) > longestSocketPath:
		return nil, errors.New("the Unix socket's path is longer than the limit of 107 bytes")
	}
	return &url.URL{Scheme: socketScheme, Host: socket}, nil
}

// IsSocket reports whether a URL is one of OfSocket.
func IsSocket(u *url.URL) bool { return u.Scheme == socketScheme }

// ParseEngine is Parse for an engine that the operator names, which may also be at unix:///SOCKET or unix:///SOCKET:/METRICS-PATH.
func ParseEngine(text string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	if !strings.EqualFold(scheme, socketScheme) || !strings.HasPrefix(rest, "/") {
		return Parse(text)
	}
	socket, page, hasPage := strings.Cut(strings.TrimPrefix(rest, "//"), ":/")
	u, err := OfSocket(socket)
	if err != nil || !hasPage {
		return u, err
	}
	onHost, err := Parse("localhost/" + page)
	if err != nil {
		return nil, errors.New("the socket's path may be followed only by a metrics path, as in unix:///run/llm/chat.sock:/metrics")
	}
	onHost.Scheme, onHost.Host = u.Scheme, u.Host
	return onHost, nil
}

func displaySocket(u url.URL) string {
	shown := socketScheme + "://" + u.Host
	if u.Path != "" || u.RawQuery != "" {
		shown += ":" + u.RequestURI()
	}
	return shown
}
