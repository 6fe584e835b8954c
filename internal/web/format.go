package web

import (
	"bytes"
	"io"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/inference-exporter/inference_exporter/internal/output"
)

var acceptedFormats = append(expfmt.DefaultAcceptedFormats(), expfmt.FmtOpenMetrics_1_0_0, expfmt.FmtOpenMetrics_0_0_1)

func formatFor(r *http.Request) expfmt.Format {
	return expfmt.NegotiateAccept(r.Header, acceptedFormats...)
}

func isText(format expfmt.Format) bool {
	return format.FormatType() == expfmt.TypeTextPlain || format.FormatType() == expfmt.TypeOpenMetrics
}

// writePage writes the text formats straight from the samples, and leaves protobuf to expfmt.
func (s *Server) writePage(w http.ResponseWriter, r *http.Request, page output.Page) {
	if names := r.URL.Query()["name[]"]; names != nil {
		page = slices.DeleteFunc(page, func(family output.Family) bool { return !slices.Contains(names, family.Name) })
	}
	format := formatFor(r)
	w.Header().Set("Content-Type", string(format))
	// An error from here on means that the client has gone.
	switch format.FormatType() {
	case expfmt.TypeTextPlain:
		_ = page.Write(w, output.Text)
	case expfmt.TypeOpenMetrics:
		_ = page.Write(w, output.OpenMetrics)
	default:
		s.writeProtobuf(w, format, page)
	}
}

// writeProtobuf gathers one family at a time. Gathered, a page takes many times its size, which a slow client would hold.
func (s *Server) writeProtobuf(w io.Writer, format expfmt.Format, page output.Page) {
	for family := range slices.Chunk(page, 1) {
		var encoded bytes.Buffer
		s.gathering.Lock()
		registry := prometheus.NewRegistry()
		registry.MustRegister(family)
		for _, gathered := range s.tolerate(registry.Gather()) {
			_ = expfmt.NewEncoder(&encoded, format).Encode(gathered) // The registry has checked it.
		}
		s.gathering.Unlock()
		if _, err := encoded.WriteTo(w); err != nil {
			return
		}
	}
}

// tolerate serves what the registry accepted: one bad series must not cost the page.
func (s *Server) tolerate(families []*dto.MetricFamily, err error) []*dto.MetricFamily {
	if err != nil {
		s.pageErrors.Inc()
		s.Logger.Error("Series were left out of the page", "err", err)
	}
	return families
}
