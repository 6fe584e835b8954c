package discovery_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/discoverytest"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// newLocalSources has containers first and processes second. Neither has answered.
func newLocalSources(t *testing.T, static string) *twoSources {
	recorder := discoverytest.NewRecorder(t)
	newLocal := func(name string) *scripted {
		s := &scripted{t: t}
		refresh := func(context.Context) (*discovery.Result, error) { return s.result, s.err }
		s.Module = discovery.NewModule(discovery.Source{Name: name, Refresh: refresh, FindsLocals: true}, recorder.Env)
		return s
	}
	s := &twoSources{recorder, t, newLocal("docker"), newLocal("processes")}
	s.reload(static)
	return s
}

func (s *scripted) see(engines ...discovery.Local) {
	time.Sleep(time.Millisecond)
	s.answer(&discovery.Result{Local: engines}, nil)
}

// local is an engine on port 8000 of a container, or with no container of the host.
func local(name, address, container string, aliases ...string) discovery.Local {
	target := collector.Target{Name: name, URL: &url.URL{Scheme: "http", Host: address}}
	return discovery.Local{Target: target, Aliases: aliases, Container: container, Port: 8000}
}

func TestOneEngineUnderThreeAddressesIsOneTargetWithAllThatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newLocalSources(t, "qwen=gpu-1:81/v1/metrics")
		container := local("c", "127.0.0.1:81", "id", "gpu-1:81")
		container.GPUs, container.Flags = collector.GPUClaim{PIDs: []int{50}, DeviceIDs: []string{"1"}}, []launch.Flag{{Value: 1}}
		process := discovery.Local{Container: "id", Port: 8000}
		process.GPUs.PIDs, process.Flags = []int{51}, []launch.Flag{{Value: 2}}
		s.first.see(container)
		s.second.see(process)
		s.want("static/qwen=gpu-1:81")
		if got := s.Targets()[0]; fmt.Sprint(got.GPUs.PIDs, got.GPUs.DeviceIDs, got.Flags[0].Value) != "[50 51] [1] 2" {
			t.Errorf("got %v and %v, want both sources' GPUs and the process's flags", got.GPUs, got.Flags)
		}

		s.first.see(discovery.Ended(container, "ended"))
		s.reload("")
		s.want("")
	})
}

func TestANewProcessWaitsForDockersWord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newLocalSources(t, "")
		onHost := local("vllm:1", "127.0.0.1:1", "")
		s.second.see(onHost)
		s.want("")
		s.first.answer(nil, errors.New("no daemon"))
		s.want("processes/vllm:1=127.0.0.1:1")

		time.Sleep(time.Second)
		optedOut := local("vllm:2", "127.0.0.1:2", "id")
		optedOut.ListensSince = time.Now()
		s.second.see(onHost, optedOut)
		s.want("processes/vllm:1=127.0.0.1:1")
		s.first.answer(&discovery.Result{Excluded: map[string]string{"id": "its label"}}, nil)
		s.second.see(onHost, optedOut)
		s.want("processes/vllm:1=127.0.0.1:1")
		if got := s.Metric(t, "skipped", "discovery=processes", "reason=ineligible"); got != 1 {
			t.Errorf("%v processes are counted as ineligible, want the one that opted out", got)
		}
	})
}

func TestTheProcessOfAContainerThatEndsNeverTakesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newLocalSources(t, "")
		container, process := local("c", "127.0.0.1:8000", "id"), local("vllm:8000", "127.0.0.1:8000", "id")
		s.first.see(container)
		s.second.see(process)
		s.first.see(discovery.Ended(container, "ended"))
		s.want("docker/c=127.0.0.1:8000")
		s.second.see(discovery.Ended(process, "ended"))
		s.first.see()
		s.want("")
	})
}

func TestAContainerThatDoesNotListenHidesNoEngineOnItsPort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newLocalSources(t, "")
		container := local("c", "127.0.0.1:8000", "id")
		container.Guard = discovery.Refusal("the port is taken")
		s.first.see(container)
		s.second.see(local("vllm:8000", "127.0.0.1:8000", ""))
		s.want("docker/c=127.0.0.1:8000 processes/vllm:8000=127.0.0.1:8000")
		if source, found := s.Env.Targets.Conflict("registration", "c", container.URL); found {
			t.Errorf("a registration is refused for the sake of the %s source", source)
		}
	})
}

func TestHowASocketOfThisHostIsReached(t *testing.T) {
	v4 := discovery.Host{Name: "gpu-1", Interfaces: []netip.Prefix{netip.MustParsePrefix("10.0.0.5/24")}}
	both := discovery.Host{Interfaces: []netip.Prefix{netip.MustParsePrefix("10.0.0.5/24"), netip.MustParsePrefix("::1/128")}}
	for _, test := range []struct {
		host                        discovery.Host
		bound, want, alias, another string
	}{
		{v4, "0.0.0.0:1", "127.0.0.1:1", "gpu-1:1", "10.0.0.6:1"},
		{both, "0.0.0.0:1", "127.0.0.1:1", "10.0.0.5:1", "[::1]:1"},
		{both, "[::]:1", "[::1]:1", "127.0.0.1:1", "10.0.0.6:1"},
		{v4, "[::]:1", "127.0.0.1:1", "10.0.0.5:1", "[::1]:1"},
		{v4, "127.0.0.1:1", "127.0.0.1:1", "localhost:1", "10.0.0.5:1"},
	} {
		address, aliases := test.host.Reach(netip.MustParseAddrPort(test.bound))
		if address != test.want || !slices.Contains(aliases, test.alias) || slices.Contains(aliases, test.another) {
			t.Errorf("%s: got %s and %v, want %s, with %s and without %s", test.bound, address, aliases, test.want, test.alias, test.another)
		}
	}
}
