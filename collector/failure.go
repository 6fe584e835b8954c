package collector

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// reason is an index into failureReasons.
type reason int

const (
	reasonConnect reason = iota
	reasonTimeout
	reasonAuth
	reasonStatus
	reasonParse
	reasonTooLarge
)

var failureReasons = [...]string{"connect", "timeout", "auth", "status", "parse", "too_large"}

// failure is why a request gave no page. Its texts hold nothing of the reply's body or the URL's secrets.
type failure struct {
	reason        reason
	cause, advice string
	// status is the HTTP status, if that was the cause.
	status int
	// unreachable is set if no other route of the server would do better.
	unreachable bool
	// transient is set if asking again at once may help.
	transient bool
	// abandoned is set if we hung up on the engine.
	abandoned bool
	// records is set if the route answered with a JSON list.
	records bool
}

func (f *failure) meansNoMetrics() bool {
	return f.reason == reasonParse || (f.reason == reasonStatus && (f.status < 500 || f.status == http.StatusNotImplemented))
}

func timedOut() *failure {
	return &failure{
		reason: reasonTimeout, cause: "no complete reply before the deadline", unreachable: true, abandoned: true,
		advice: "The engine is hung or overloaded. If it is only slow, raise scrape.timeout and Prometheus's scrape_timeout.",
	}
}

func tooLarge(limit string, value int64) *failure {
	return &failure{
		reason: reasonTooLarge, cause: fmt.Sprintf("the reply is over %s, which is %d", limit, value), unreachable: true, abandoned: true,
		advice: "Look for a label with unbounded values in the engine, or raise " + limit + ".",
	}
}

func badStatus(status int) *failure {
	f := &failure{reason: reasonStatus, status: status, cause: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.reason = reasonAuth
		f.advice = "The API key is missing or wrong. Give the key alone, without \"Bearer\", as authorization.credentials_file in the target's http_client or its source's engine_http_client."
	case status >= 500 && status != http.StatusNotImplemented:
		f.transient = true
		f.advice = "The engine may still be loading its model; see its log."
	}
	return f
}

func unreadable(err error, maxSamples int) *failure {
	switch {
	case errors.Is(err, exposition.ErrTooManySamples):
		return tooLarge("scrape.max_samples", int64(maxSamples))
	case errors.Is(err, exposition.ErrCutOff):
		return &failure{reason: reasonParse, cause: err.Error(), unreachable: true,
			advice: "The engine, or a proxy before it, stopped in the middle of the page; see its log."}
	default:
		return &failure{reason: reasonParse, cause: err.Error(), records: errors.Is(err, exposition.ErrJSONList),
			advice: "Check that the URL leads to the engine's metrics, and not to a proxy or another route."}
	}
}

// brokenOff is the failure of a reply that began well.
func brokenOff(ctx context.Context) *failure {
	if ctx.Err() != nil {
		return timedOut()
	}
	f := unreadable(exposition.ErrCutOff, 0)
	f.transient = true
	return f
}

// noReply is the failure of a request that got no reply.
func noReply(ctx context.Context, err error) *failure {
	if ctx.Err() != nil {
		return timedOut()
	}
	if wrapper, repeatsURL := errors.AsType[*url.Error](err); repeatsURL {
		err = wrapper.Err
	}
	// Libraries quote what the server sent, and put a reply's body on a second line.
	cause := err.Error()
	if quote := strings.IndexAny(cause, "\"\n"); quote >= 0 {
		cause = strings.TrimRight(cause[:quote], ": ")
	}
	f := &failure{reason: reasonConnect, cause: strings.ToValidUTF8(cause, "?"), unreachable: true,
		advice: "Check that the engine is running, and listens on this address with this scheme."}
	network, _ := errors.AsType[*net.OpError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, badFile := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errNotAllowed):
		f.advice = "Add the network to registration.allowed_networks, if the exporter should reach it."
	case errors.Is(err, errLeaksCredentials):
		f.unreachable, f.advice = false, "Use the redirect's destination as the target's URL."
	case notTLS || errors.Is(err, http.ErrSchemeMismatch):
		f.advice = "The engine does not speak TLS on this port; use http:// in its URL."
	case badCertificate:
		f.advice = "Give the engine's CA as tls_config.ca_file in the target's http_client."
	case badFile:
		f.reason, f.advice = reasonAuth, "Make the credentials file readable."
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), network != nil && network.Op != "dial":
		f.unreachable, f.transient = false, true
	}
	return f
}

// enableAdvice says how the metrics of these runtimes are turned on.
func enableAdvice(runtimes ...*mapping.Runtime) string {
	var hints []string
	for _, runtime := range runtimes {
		if runtime.Enable != "" {
			hints = append(hints, runtime.Name+": "+runtime.Enable+".")
		}
	}
	return strings.Join(hints, " ")
}
