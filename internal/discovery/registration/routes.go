package registration

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/setting"
)

// refusal is an error with another status than 400.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func (r *registry) routes() []module.Route {
	const path = "/api/v1/registrations/{name}"
	return []module.Route{
		{Pattern: "PUT " + path, Handler: r.handler(r.put)},
		{Pattern: "POST " + path + "/ping", Handler: r.handler(func(request *http.Request) (int, error) {
			return http.StatusNoContent, r.ping(request.PathValue("name"))
		})},
		{Pattern: "DELETE " + path, Handler: r.handler(func(request *http.Request) (int, error) {
			r.deregister(request.PathValue("name"))
			r.publishIfFew()
			return http.StatusNoContent, nil
		})},
	}
}

func (r *registry) handler(serve func(*http.Request) (status int, err error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		status, err := 0, r.authorize(request)
		if err == nil {
			status, err = serve(request)
		}
		if err == nil {
			w.WriteHeader(status)
			return
		}
		status = http.StatusBadRequest
		if refused, ok := errors.AsType[refusal](err); ok {
			status = refused.status
		}
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, err.Error(), status)
	})
}

// authorize reads the file each time, so that the token can be changed without a reload.
func (r *registry) authorize(request *http.Request) error {
	token, err := setting.ReadToken(r.settings.TokenFile)
	r.setTokenError(err)
	if err != nil {
		return refuse(http.StatusServiceUnavailable, "the exporter cannot read its token file; see its log")
	}
	scheme, given, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) != 1 {
		return refuse(http.StatusUnauthorized, "send the header Authorization: Bearer, with the token in registration.token_file")
	}
	return nil
}

// setTokenError keeps the error for the next refresh, which logs it.
func (r *registry) setTokenError(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tokenErr = nil
	if err != nil {
		r.tokenErr = fmt.Errorf("%w; every call is refused until the token file is fixed", err)
	}
}

func (r *registry) put(request *http.Request) (int, error) {
	body, err := io.ReadAll(io.LimitReader(request.Body, maxBodySize+1))
	if err != nil {
		return 0, errors.New("the body was cut short")
	}
	t, err := parse(request.PathValue("name"), body, r.settings.AllowedNetworks)
	if err != nil {
		return 0, err
	}
	created, err := r.register(t)
	if err != nil {
		return 0, err
	}
	r.publishIfFew()
	if created {
		return http.StatusCreated, nil
	}
	return http.StatusOK, nil
}
