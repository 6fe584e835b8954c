package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// Explain makes a request's error fit to show. It uses no text of the server's, and not its URL: a proxy's reply may repeat our token.
func Explain(err error) error {
	err = targeturl.LeftOutOf(err)
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the API server does not answer")
	case !refused:
		return fmt.Errorf("the request to the API server failed: %w", err)
	case apierrors.IsUnauthorized(err):
		return errors.New("the API server refused the credentials (401); renew them")
	case apierrors.IsForbidden(err):
		return errors.New("the API server answered 403 Forbidden; check the rights of the exporter's account")
	default:
		code := int(refusal.Status().Code)
		return fmt.Errorf("the API server answered %d %s", code, http.StatusText(code))
	}
}
