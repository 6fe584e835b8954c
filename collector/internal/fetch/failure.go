package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// RuntimesGuide says how each runtime's metrics are turned on.
const RuntimesGuide = "https://github.com/inference-exporter/inference_exporter/blob/main/docs/runtimes.md"

// Reason is the kind of a failure. Its text is a value of the failure counter's label.
type Reason int

// The reasons.
const (
	Connect Reason = iota
	Timeout
	Auth
	Status
	Parse
	TooLarge

	// Reasons is how many there are.
	Reasons = iota
)

func (r Reason) String() string {
	return [Reasons]string{"connect", "timeout", "auth", "status", "parse", "too_large"}[r]
}

// Failure is why a request gave no page. Its texts hold nothing of the reply's body or the URL's secrets.
type Failure struct {
	Reason        Reason
	Cause, Advice string
	// Abandoned is set if we hung up on the engine.
	Abandoned bool
	// Panicked is set for a fault in the exporter.
	Panicked bool

	// engineAnswers is set if something else than the reason and the status shows that the engine is there.
	engineAnswers bool
	// status is the HTTP status, if that was the cause.
	status int
	// endsSearch is set if no other route of the server would do better.
	endsSearch bool
	// retryable is set if asking again at once may help.
	retryable bool
	// otherDocument is set if the route answered well, but with something else than metrics.
	otherDocument bool
	// jsonList is set if that was a JSON list.
	jsonList bool
}

// MeansNoMetrics reports whether the server plainly has no such page, as against being busy, starting or broken.
func (f *Failure) MeansNoMetrics() bool {
	switch f.status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusGone, http.StatusUnprocessableEntity, http.StatusNotImplemented:
		return true
	default:
		return f.otherDocument
	}
}

// CostsOnlyMetrics reports whether the engine is there, and may well be serving, though its numbers cannot be read.
// A 502, 503 or 504 is what an engine says that cannot serve, or a proxy whose engine has gone.
func (f *Failure) CostsOnlyMetrics() bool {
	switch f.status {
	case http.StatusInternalServerError, http.StatusNotImplemented, http.StatusTooManyRequests, http.StatusUnauthorized, http.StatusForbidden:
		return true
	default:
		return f.engineAnswers || f.Reason == TooLarge || f.Reason == Parse && !f.otherDocument
	}
}

// weight ranks the failures of several routes by how much they tell. A refused key or a busy server says that the page may be there.
func (f *Failure) weight() int {
	switch {
	case f.Reason == Auth:
		return 3
	case !f.MeansNoMetrics():
		return 2
	case f.status != http.StatusNotFound:
		return 1
	default:
		return 0
	}
}

// abandoned is the failure of a request on which we hung up.
func abandoned(reason Reason, cause, advice string) *Failure {
	return &Failure{Reason: reason, Cause: cause, Advice: advice, endsSearch: true, Abandoned: true}
}

// TimedOut is the failure of an engine that did not answer in time.
func TimedOut() *Failure {
	return abandoned(Timeout, "no complete reply before the deadline",
		"The engine is hung or overloaded. If it is only slow, raise scrape.timeout and Prometheus's scrape_timeout.")
}

// Recovering turns a panic in work into a failure. A reply is a stranger's, and no fault that it sets off may cost the other targets theirs.
func Recovering(work func() *Failure) (failed *Failure) {
	defer func() {
		if cause := recover(); cause != nil {
			failed = &Failure{Reason: Parse, Cause: fmt.Sprint("internal error: ", cause), Panicked: true,
				Advice: "This is a bug in the exporter. Please report it, and attach the engine's metrics page."}
		}
	}()
	return work()
}

const unboundedLabelAdvice = "Look for a label with unbounded values in the engine, or raise "

func tooLarge(limit string, value int64) *Failure {
	return abandoned(TooLarge, fmt.Sprintf("the reply is over %s, which is %d", limit, value), unboundedLabelAdvice+limit+".")
}

// OverBudget is the failure of a page for which the memory budget has no room.
func OverBudget(err error) *Failure {
	return abandoned(TooLarge, err.Error(), unboundedLabelAdvice+"the exporter's memory limit. If it runs without a limit, raise GOMEMLIMIT.")
}

// OverLimit is the failure of a page that is past one of the fixed limits.
func OverLimit(err error) *Failure {
	return abandoned(TooLarge, err.Error(),
		"This limit is fixed, and no real engine is known to reach it. "+
			"Look for a name or a label with unbounded values, or give each server its own target.")
}

// NoTurn is the failure of a reply that came in time, but waited too long for others to be worked on.
func NoTurn() *Failure {
	return abandoned(Timeout, "the exporter was busy with other large replies until the deadline",
		"The engine answered. Look for targets with very large replies, give the exporter more CPU, or raise scrape.timeout.")
}

func outOfFiles(limit int64) *Failure {
	return &Failure{
		Reason: Connect, Cause: fmt.Sprintf("the exporter has reached its limit of %d open files", limit), endsSearch: true,
		Advice: "The engine is not at fault. Raise the exporter's limit on open files, with ulimit -n or systemd's LimitNOFILE.",
	}
}

func badStatus(status int) *Failure {
	f := &Failure{Reason: Status, status: status, Cause: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.Reason = Auth
		f.Advice = `The API key is missing or wrong. Give the key alone, without "Bearer", ` +
			"as authorization.credentials_file in the target's http_client or its source's engine_http_client."
	case status == http.StatusTooManyRequests:
		f.Advice = "The engine, or a proxy in front of it, limits the rate of requests."
	case status == http.StatusInternalServerError:
		f.retryable = true
		f.Advice = "The engine failed to write its metrics page; see its log. " +
			"If the engine is written in Python, check that its PROMETHEUS_MULTIPROC_DIR is on a local disk."
	case status >= 500 && status != http.StatusNotImplemented:
		f.retryable = true
		f.Advice = "The engine may still be loading its model; see its log."
	}
	return f
}

func unreadable(err error, maxSamples int) *Failure {
	switch {
	case errors.Is(err, page.ErrTooManySamples):
		return tooLarge("scrape.max_samples", int64(maxSamples))
	case errors.Is(err, page.ErrTooManyFamilies):
		return OverLimit(err)
	case errors.Is(err, page.ErrCutOff):
		return &Failure{Reason: Parse, Cause: err.Error(), endsSearch: true,
			Advice: "The engine, or a proxy in front of it, stopped in the middle of the page; see their logs."}
	default:
		return &Failure{Reason: Parse, Cause: err.Error(), otherDocument: true, jsonList: errors.Is(err, page.ErrJSONList),
			Advice: "Check that the URL leads to the engine's metrics, and not to a proxy or another route."}
	}
}

// brokenOff is the failure of a reply that began well.
func brokenOff(ctx context.Context) *Failure {
	if ctx.Err() != nil {
		return TimedOut()
	}
	f := unreadable(page.ErrCutOff, 0)
	f.retryable = true
	return f
}

// noReply is the failure of a request that got no reply.
func noReply(ctx context.Context, err error) *Failure {
	if ctx.Err() != nil {
		return TimedOut()
	}
	err = targeturl.LeftOutOf(err)
	// Libraries quote what the server sent, and put a reply's body on a second line.
	cause := err.Error()
	if quote := strings.IndexAny(cause, "\"\n"); quote >= 0 {
		cause = strings.TrimRight(cause[:quote], ": ")
	}
	f := &Failure{Reason: Connect, Cause: strings.ToValidUTF8(cause, "?"), endsSearch: true,
		Advice: "Check that the engine is running, and listens on this address with this scheme."}
	network, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, badFile := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errNotAllowed):
		f.Advice = "Add the network to registration.allowed_networks, if the exporter should reach it."
	case errors.Is(err, errRedirectsElsewhere):
		f.endsSearch, f.Advice = false, "If the redirect leads to the engine's metrics, use its destination as the URL of a static target."
	case notTLS || errors.Is(err, http.ErrSchemeMismatch):
		f.engineAnswers, f.Advice = true, "The engine does not speak TLS on this port; use http:// in its URL."
	case badCertificate:
		_, stopsClientsToo := errors.AsType[x509.CertificateInvalidError](err) // As one that has expired does.
		f.engineAnswers = !stopsClientsToo
		f.Advice = "Give the engine's CA as tls_config.ca_file, and a name on its certificate as tls_config.server_name, " +
			"in the target's http_client or its source's engine_http_client."
	case badFile:
		f.Reason, f.Advice = Auth, "Make the file readable. It is tried again on each scrape."
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), network != nil && network.Op != "dial":
		f.endsSearch, f.retryable = false, true
	}
	return f
}

// EnableAdvice says how a runtime's metrics are turned on or, if the runtime is nil, where to read that.
func EnableAdvice(runtime *mapping.Runtime) string {
	switch {
	case runtime == nil:
		return "See " + RuntimesGuide
	case runtime.Enable == "":
		return ""
	default:
		return runtime.Name + ": " + runtime.Enable + "."
	}
}
