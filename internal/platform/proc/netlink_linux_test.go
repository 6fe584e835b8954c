package proc

import (
	"net"
	"os"
	"slices"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestNetlinkAndTheFilesAgreeOnOurOwnListeners(t *testing.T) {
	// So many take more than one datagram.
	var ours []*net.TCPAddr
	for _, address := range append(slices.Repeat([]string{"127.0.0.1:0"}, 400), "127.0.0.7:0", "[::1]:0") {
		listener, err := net.Listen("tcp", address)
		if err != nil && address == "[::1]:0" {
			continue // The host has no IPv6.
		}
		testbed.Must(t, err)
		defer listener.Close()
		ours = append(ours, listener.Addr().(*net.TCPAddr))
	}
	system, err := Open("/proc")
	testbed.Must(t, err)
	fromNetlink, err := listenersFromNetlink()
	if err != nil {
		t.Skip("this kernel or sandbox has no sock_diag:", err)
	}
	fromFiles, err := system.ListenersBeside(Self)
	testbed.Must(t, err)
	held, err := system.socketsOf(os.Getpid())
	testbed.Must(t, err)
	for _, address := range ours {
		i := slices.IndexFunc(fromNetlink, func(l Listener) bool { return l.Address.String() == address.String() })
		if i < 0 || held[fromNetlink[i].linkText()] == "" {
			t.Fatalf("netlink does not have %s as one of our sockets", address)
		}
		if !slices.Contains(fromFiles, fromNetlink[i]) {
			t.Errorf("the files do not have %v", fromNetlink[i])
		}
	}
}
