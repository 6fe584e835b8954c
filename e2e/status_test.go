//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const calmPage = "vllm:num_requests_running{model_name=%q} 41\nvllm:num_requests_waiting 0\nvllm:kv_cache_usage_perc 0.63\n"

// working serves the calmPage with a counter that grows, without which its health would be unknown.
func working(model string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, calmPage+"vllm:prompt_tokens_total %d\n", model, time.Now().UnixMilli())
	}
}

func startWorkingEngine(t *testing.T, model, version string) *testbed.Engine {
	engine := testbed.StartEngine(t, "", version)
	engine.Handle("/metrics", working(model))
	return engine
}

// quietFor is longer than the page's pause between two refreshes.
const quietFor = 3 * time.Second

func requireNoScrapes(t *testing.T, engine *testbed.Engine, when string) {
	t.Helper()
	time.Sleep(time.Second) // For a request that was under way.
	engine.Requests()
	time.Sleep(quietFor)
	if asked := engine.Requests(); asked != "" {
		t.Errorf("%s, the engine was asked for %s", when, asked)
	}
}

// behindPrefix serves the exporter under /team/llm, with or without a slash after that, and nothing elsewhere.
func behindPrefix(t *testing.T, exporter *testbed.Exporter) string {
	proxy := httptest.NewServer(http.StripPrefix("/team/llm", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: exporter.Address})))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/team/llm"
}

func TestStatusPageInChromium(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"a killed engine turns red, and a lost exporter shows": killedEngineTurnsRed,
		"it asks only while it is watched":                     asksOnlyWhileWatched,
		"text from engines stays text":                         textStaysText,
		"sixty targets keep the layout and can be filtered":    sixtyTargets,
		"links work behind a prefix":                           linksWorkBehindAPrefix,
		"a pause holds through filters and a reload":           pauseHolds,
		"the focus stays on its target":                        focusStays,
		"a target's page has its history":                      targetPageHasItsHistory,
		"it is of use without JavaScript":                      worksWithoutScripts,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func killedEngineTurnsRed(t *testing.T, b *browser) {
	llama := testbed.StartLlama(t, testbed.FreeAddress(t))
	exporter := testbed.StartExporter(t, "--target", "tiny-0="+llama.Address)
	b.open(t, exporter.URL("/"))
	b.eval(t, "window.neverReloaded = true")
	b.awaitText(t, "Live", "1 of 1 up", "llama.cpp", "0/2")
	const stateColor = `getComputedStyle(document.querySelector("#targets .state")).color`
	b.await(t, stateColor, "rgb(19, 115, 60)")

	llama.Signal(os.Kill)
	b.awaitText(t, "0 of 1 up", "1 critical", "connection refused", "Check that the engine is running")
	b.await(t, "document.title", "1 critical")
	b.await(t, stateColor, "rgb(185, 38, 29)")

	exporter.Stop()
	b.awaitText(t, "Lost the exporter", "No contact")
	b.await(t, "document.title", "No contact")
	b.await(t, "window.neverReloaded", "true")
}

func asksOnlyWhileWatched(t *testing.T, b *browser) {
	engine := testbed.StartEngine(t, fmt.Sprintf(calmPage, "m"), "0.11.0")
	exporter := testbed.StartExporter(t, "--target", engine.URL)
	b.open(t, exporter.URL("/"))
	b.awaitText(t, "63%")

	b.click(t, "#pause")
	b.awaitText(t, "Paused", "Resume")
	requireNoScrapes(t, engine, "while paused")
	engine.Serve("/metrics", "vllm:kv_cache_usage_perc 0.77\n")
	b.click(t, "#pause")
	b.awaitText(t, "Live", "77%")

	// A headless tab is never hidden, so the page is told that it is.
	const setHidden = `Object.defineProperty(document, "hidden", {value: %t, configurable: true}).dispatchEvent(new Event("visibilitychange"))`
	b.eval(t, fmt.Sprintf(setHidden, true))
	requireNoScrapes(t, engine, "while hidden")
	engine.Serve("/metrics", "vllm:kv_cache_usage_perc 0.12\n")
	b.eval(t, fmt.Sprintf(setHidden, false))
	b.awaitText(t, "12%")
}

func textStaysText(t *testing.T, b *browser) {
	const markup, name = `<img src=x onerror=alert(1)><script>document.body.remove()</script>`, `a"><u>&x=1`
	engine := startWorkingEngine(t, markup, "0.11.0<i>")
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml",
		fmt.Sprintf("targets:\n- {name: %q, url: %q}\n- {name: broken, url: %q, runtime: SGLang}", name, engine.URL, engine.URL+"/"+markup)))
	requireNoForeignElements := func(page string) {
		t.Helper()
		if found := b.eval(t, `document.querySelectorAll("img, u, i, main script, [src], [href^=http]").length`); found != "0" {
			t.Errorf("%s has %s elements that are not ours", page, found)
		}
	}
	b.open(t, exporter.URL("/"))
	b.awaitText(t, name, "(status): /"+markup, "0.11.0<i>", "1 of 2 up", "1 healthy")
	requireNoForeignElements("the status page")
	b.click(t, "#targets .healthy th a")
	b.awaitText(t, name, markup, "vllm:kv_cache_usage_perc", "Notes on vLLM")
	requireNoForeignElements("the target's page")
}

func sixtyTargets(t *testing.T, b *browser) {
	longText := strings.Repeat("0123456789", 12)
	engine := testbed.StartEngine(t, "", "0.1.dev"+longText)
	config := "targets:\n"
	for i := range 60 {
		path := fmt.Sprint("/", i, "/metrics")
		if i%20 != 19 {
			engine.Handle(path, working("org/"+longText))
		}
		config += fmt.Sprintf("- {name: %s-%02d, url: %q, runtime: vLLM, version_url: %q}\n", longText[:i], i, engine.URL+path, engine.URL)
	}
	exporter := testbed.StartExporter(t, "--config.file", testbed.WriteFile(t, t.TempDir(), "config.yml", config))
	b.open(t, exporter.URL("/"))
	b.awaitText(t, "57 of 60 up", "3 critical", "57 healthy", "0.1.dev")
	const healths = `[...document.querySelectorAll("#targets tbody")].map((row) => row.className[0]).join("") + "."`
	b.await(t, healths, "ccc"+strings.Repeat("h", 57)+".")

	requireWholeLayout := func(page string) {
		t.Helper()
		const overflowing = `[...document.querySelectorAll("html, table, .card, td[data-label]")]
			.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.outerHTML.slice(0, 80))`
		for width := 320; width <= 1440; width += 40 {
			b.resize(t, width)
			if elements := b.eval(t, overflowing); elements != "" {
				t.Fatalf("%s at %d pixels is too narrow for %s", page, width, elements)
			}
		}
	}
	requireWholeLayout("the status page")
	b.resize(t, 360)
	b.await(t, `document.querySelector("#targets .healthy").innerText`, "vLLM", "0.1.dev")

	b.click(t, ".count.critical")
	b.await(t, `"." + `+healths, ".ccc.")
	b.click(t, ".count")
	b.await(t, healths, "hhh")
	b.eval(t, `document.getElementById("query").focus()`)
	b.must(t, "Input.insertText", params{"text": "-58"})
	b.await(t, `"." + `+healths, ".h.")
	b.await(t, "document.activeElement.value", "-58")
	b.click(t, "#targets th a")
	b.awaitText(t, "Mapped", "Running")
	requireWholeLayout("the target's page")
}

func linksWorkBehindAPrefix(t *testing.T, b *browser) {
	engine := testbed.StartEngine(t, fmt.Sprintf(calmPage, "m"), "0.11.0")
	prefix := behindPrefix(t, testbed.StartExporter(t, "--target", "qwen="+engine.URL))
	for _, home := range []string{prefix, prefix + "/"} {
		b.open(t, home)
		b.awaitText(t, "Live", "63%")
		b.click(t, "#targets .runtime a")
		b.awaitText(t, "Mapped")
		b.click(t, ".links a:nth-child(2)")
		b.awaitText(t, "gpustack:num_requests_running")
	}
	for wrong := range strings.FieldsSeq("?target=gone /?target=gone /explain?target=gone /explain/ /a/b/c /metrics?target=gone /-/reload") {
		b.open(t, prefix+wrong)
		b.awaitText(t, "Back to all targets")
		b.click(t, "main a")
		b.awaitText(t, "1 of 1 up")
	}
}

func worksWithoutScripts(t *testing.T, b *browser) {
	b.must(t, "Emulation.setScriptExecutionDisabled", params{"value": true})
	defer b.must(t, "Emulation.setScriptExecutionDisabled", params{"value": false})
	engine := testbed.StartEngine(t, "vllm:num_requests_running 2\nvllm:prompt_tokens_total 9\n", "0.11.0")
	prefix := behindPrefix(t, testbed.StartExporter(t, "--target", "qwen="+engine.URL))
	b.open(t, prefix)
	b.awaitText(t, "Not scraped yet", "press Check now")
	if asked := engine.Requests(); asked != "" {
		t.Errorf("opening the page asked the engine for %s", asked)
	}
	b.click(t, "#check")
	b.awaitText(t, "stalled", "It holds 2 requests and has done no work")
	b.click(t, "#targets th a")
	b.awaitText(t, "Mapped", "no_progress began", "peak 2")
	b.click(t, ".links a")
	b.awaitText(t, "1 of 1 up")
	b.open(t, prefix+"?q=sglang")
	b.awaitText(t, "No target matches")

	for _, link := range []struct{ page, selector, shows string }{
		{"", "#targets .runtime a", "Mapped"},
		{"", ".links a:nth-child(1)", "gpustack:num_requests_running"},
		{"", ".links a:nth-child(2)", "vllm:num_requests_running{"},
		{"", ".links a:nth-child(3)", "__param_target"},
		{"", ".links a:nth-child(4)", "loaded_at"},
		{"", ".links a:nth-child(5)", "window_seconds"},
		{"/", ".links a:nth-child(1)", "gpustack:num_requests_running"},
		{"?target=qwen", ".links a:nth-child(2)", "# TYPE gpustack:num_requests_running"},
		{"?target=qwen", ".links a:nth-child(4)", "## vLLM 0.11.0: no_progress"},
		{"/explain?target=qwen", ".links a:nth-child(4)", "## vLLM 0.11.0: no_progress"},
		{"/explain?target=qwen", ".links a:nth-child(3)", "# TYPE vllm:num_requests_running"},
	} {
		b.open(t, prefix+link.page)
		b.awaitText(t, "Check now")
		b.click(t, link.selector)
		b.awaitText(t, link.shows)
	}
}

const shownNames = `"[" + [...document.querySelectorAll("#targets tbody th a")].map((link) => link.innerText) + "]"`

func pauseHolds(t *testing.T, b *browser) {
	broken := testbed.StartEngine(t, "", "0.11.0")
	broken.Handle("/metrics", testbed.Reply(http.StatusServiceUnavailable, ""))
	exporter := testbed.StartExporter(t, "--target=qwen="+broken.URL, "--target=llama="+startWorkingEngine(t, "other", "0.11.0").URL)
	b.open(t, exporter.URL("/"))
	b.awaitText(t, "1 critical", "1 healthy")
	b.click(t, "#pause")

	// The engine recovers, and Prometheus sees that.
	broken.Handle("/metrics", working("m"))
	testbed.Eventually(t, time.Minute, func() error {
		return exporter.Scrape(t).Select("inference_exporter_target_up", "model_instance_name=qwen").Is(1)
	})
	requireFrozen := func(names string) {
		t.Helper()
		b.await(t, shownNames, names)
		b.awaitText(t, "Paused", "1 critical", "1 of 2 up")
	}
	b.eval(t, `document.getElementById("query").focus()`)
	b.must(t, "Input.insertText", params{"text": "QW"})
	requireFrozen("[qwen]")
	b.must(t, "Input.dispatchKeyEvent", params{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13})
	requireFrozen("[qwen]")
	b.click(t, ".count.healthy")
	requireFrozen("[]")
	b.awaitText(t, "No target matches")
	b.click(t, ".count.critical")

	b.eval(t, "window.isOld = true")
	b.must(t, "Page.reload", nil)
	b.await(t, "window.isOld", "undefined")
	requireFrozen("[qwen]")
	b.awaitText(t, "HTTP 503")
	b.await(t, `document.getElementById("query").value + " " + document.querySelector("[aria-current]").innerText`, "QW 1 critical")
	b.click(t, "#targets th a")
	b.awaitText(t, "Paused", "Events")
	b.click(t, ".links a")
	requireFrozen("[qwen,llama]")
	requireNoScrapes(t, broken, "while paused")

	b.click(t, "#targets th a")
	b.awaitText(t, "Paused", "Events")
	b.click(t, "#pause")
	b.eval(t, "history.back()")
	b.awaitText(t, "Live", "2 of 2 up")
}

func focusStays(t *testing.T, b *browser) {
	second, tenth := startWorkingEngine(t, "m", "0.11.0"), startWorkingEngine(t, "m", "0.11.0")
	exporter := testbed.StartExporter(t, "--target=vllm-10="+tenth.URL, "--target=vllm-2="+second.URL)
	b.open(t, exporter.URL("/"))
	b.awaitText(t, "2 healthy")
	b.await(t, shownNames, "[vllm-2,vllm-10]")
	b.eval(t, `document.querySelector("[data-key=vllm-10] a").focus()`)
	tenth.Handle("/metrics", testbed.Reply(http.StatusServiceUnavailable, ""))
	b.await(t, shownNames, "[vllm-10,vllm-2]")
	b.await(t, `"[" + document.activeElement.innerText + "]"`, "[vllm-10]")

	b.eval(t, `document.querySelector(".count.healthy").focus()`)
	tenth.Handle("/metrics", working("m"))
	b.awaitText(t, "2 of 2 up")
	b.await(t, "document.activeElement.className", "count healthy")
}

func targetPageHasItsHistory(t *testing.T, b *browser) {
	b.open(t, testbed.StartExporter(t, "demo", "--incident", "crash-loop").URL("/?target=simulated-vllm-dp2"))
	b.awaitText(t, "Waiting", "Tokens/s", "Time per token", "Full", "crash_loop began", "It restarted")
	b.await(t, "document.title", "⚠", "simulated-vllm-dp2")
	b.await(t, `document.querySelector("[data-key=Running] path:not(.marks)").getAttribute("d").match(/M/g).length > 3`, "true")
}
