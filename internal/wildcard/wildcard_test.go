package wildcard

import "testing"

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, text string
		want          bool
	}{
		{"*", "", true}, {"chat", "chat", true}, {"chat", "chat-1", false}, {"chat-*", "chat-org/8b", true},
		{"*H100*", "NVIDIA H100 80GB", true}, {"*H100*", "NVIDIA H200", false}, {"a*a", "a", false}, {"a*b*c", "acbc", true},
		{"q[1].?", "q[1].?", true}, {"q?", "q1", false},
	} {
		if got := Match(test.pattern, test.text); got != test.want {
			t.Errorf("%q on %q: got %v", test.pattern, test.text, got)
		}
	}
}
