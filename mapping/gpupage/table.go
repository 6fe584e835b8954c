package gpupage

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// ProcessQuery is the fields of nvidia-smi's --query-compute-apps that say which process uses which GPU.
const ProcessQuery = "gpu_uuid,pid,used_gpu_memory"

var errNoTable = errors.New("no line is a row of nvidia-smi's CSV with an index or a UUID")

// tablePrefix starts the metric name of each column, so that the source's rules read the table as if it were a page.
const tablePrefix = "smi_"

// ReadTables makes one page of what nvidia-smi printed as CSV for some queries, with or without units. A table with no
// header must be that of one of the Queries, or of ProcessQuery. Lines that are no rows, such as errors, are left out.
// As with page.Read, the previous shape is used again if only values differ.
func (t *Traits) ReadTables(previous *page.Shape, tables ...[]byte) (page.Page, error) {
	reader := tableReader{traits: t, labelNames: t.Labels.all()}
	for _, table := range tables {
		reader.read(string(setting.TrimBOM(table)))
	}
	if reader.rows == 0 {
		return page.Page{}, errNoTable
	}
	return reader.builder.Page(previous)
}

type tableReader struct {
	traits     *Traits
	labelNames []string
	builder    page.Builder
	rows       int
}

func (r *tableReader) read(table string) {
	var header []string
	for line := range strings.Lines(table) {
		// nvidia-smi quotes nothing, so this is not a job for encoding/csv.
		cells := strings.Split(line, ",")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case slices.ContainsFunc(cells, r.namesGPUs):
			header = columnNames(cells)
		case header != nil:
			r.addRow(header, cells)
		default:
			r.addRow(r.assumedHeader(len(cells)), cells)
		}
	}
}

// namesGPUs reports whether a cell is the heading of a column of indexes or UUIDs.
func (r *tableReader) namesGPUs(cell string) bool {
	name := strings.ToLower(cell)
	return slices.Contains(r.traits.Labels.Index, name) || slices.Contains(r.traits.Labels.UUID, name)
}

func (r *tableReader) assumedHeader(columns int) []string {
	for _, fields := range append(slices.Clip(r.traits.Queries), strings.Split(ProcessQuery, ",")) {
		if len(fields) == columns {
			return columnNames(fields)
		}
	}
	return nil
}

// columnNames turns "power.draw [W]" into power_draw.
func columnNames(headings []string) []string {
	names := make([]string, len(headings))
	for i, heading := range headings {
		field, _, _ := strings.Cut(heading, " ")
		names[i] = page.LegacyName(strings.ToLower(field))
	}
	return names
}

func (r *tableReader) addRow(header, cells []string) {
	if len(cells) != len(header) {
		return
	}
	var labels page.Labels
	for i, name := range header {
		if slices.Contains(r.labelNames, name) && !isMissing(cells[i]) {
			labels = labels.With(name, strings.ToValidUTF8(cells[i], "?"))
		}
	}
	_, notNumber := strconv.Atoi(labels.First(r.traits.Labels.Index))
	if notNumber != nil && !strings.HasPrefix(strings.ToUpper(labels.First(r.traits.Labels.UUID)), "GPU-") {
		return
	}
	r.rows++
	// A GPU is listed even if none of its readings is a number.
	r.builder.Add(tablePrefix+"row", labels, 1)
	for i, name := range header {
		if value, isNumber := r.number(cells[i]); isNumber && !slices.Contains(r.labelNames, name) {
			r.builder.Add(tablePrefix+name, labels, value)
		}
	}
}

// isMissing knows N/A, and the many reasons that nvidia-smi gives in brackets.
func isMissing(cell string) bool { return cell == "N/A" || strings.HasPrefix(cell, "[") }

// number reads 627.40, 627.40 W, a mask in hex, or one of the source's words.
func (r *tableReader) number(cell string) (float64, bool) {
	if value, known := r.traits.Words[cell]; known {
		return value, true
	}
	if digits, isHex := strings.CutPrefix(cell, "0x"); isHex {
		mask, err := strconv.ParseUint(digits, 16, 64)
		return float64(mask), err == nil
	}
	digits, _, _ := strings.Cut(cell, " ")
	return page.ParseNumber(digits)
}
