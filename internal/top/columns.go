package top

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/diagnosis"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
)

// figureCell sets a dash back, and makes a figure that calls for it stand out.
func figureCell(text string, notable bool) span {
	switch {
	case text == figure.Dash:
		return quiet.text(text)
	case notable:
		return warning.text(text)
	default:
		return plain.text(text)
	}
}

// figureColumns are those that engines and shards both have.
func figureColumns[Row any](of func(Row) live.Figures) []column[Row] {
	return []column[Row]{
		number("RUN", always, 3, func(r Row) span { return figureCell(of(r).Load(), of(r).SlotsFull()) }),
		number("WAIT", always, 4, func(r Row) span { return figureCell(of(r).Waiting.Count(), of(r).Waiting.Value > 0) }),
		number("KV", high, 4, func(r Row) span { return figureCell(of(r).KVUsage.Percent(), of(r).KVCacheFull()) }),
		number("TOK/S", high, 5, func(r Row) span { return figureCell(of(r).TokenRate.Rate(), false) }),
		number("TTFT", middling, 5, func(r Row) span { return figureCell(of(r).FirstToken.Mean.Seconds(), false) }),
		number("ITL", middling, 5, func(r Row) span { return figureCell(of(r).InterToken.Mean.Seconds(), false) }),
		number("ERR", middling, 3, func(r Row) span { return figureCell(of(r).Errors.Count(), of(r).Errors.Value > 0) }),
	}
}

func targetColumns(targets []live.Target, selected string) []column[live.Target] {
	const trendWidth = 12
	columns := slices.Concat([]column[live.Target]{
		words("ENGINE", always, 14, func(t live.Target) span {
			if t.Name == selected {
				return strong.text(t.Name)
			}
			return plain.text(t.Name)
		}),
		{title: "STATE", need: always, least: 7, cell: func(t live.Target, _ int) span { return toneOf(t.Health).text(t.Label()) }},
		words("RUNTIME", extra, 0, func(t live.Target) span { return figureCell(cmp.Or(t.Runtime, figure.Dash), false) }),
		words("MODEL", extra, 0, func(t live.Target) span { return figureCell(cmp.Or(strings.Join(t.Models, ", "), figure.Dash), false) }),
		number("FULL", high, 4, func(t live.Target) span { return figureCell(t.Fullness(), t.IsFull()) }),
	}, figureColumns(func(t live.Target) live.Figures { return t.Figures }))
	if slices.ContainsFunc(targets, func(t live.Target) bool { return len(t.GPUs) > 0 }) {
		columns = append(columns, column[live.Target]{title: "GPU", need: middling, least: 3, shrinks: true, cell: gpuCell})
	}
	return append(columns, column[live.Target]{title: "TREND", need: low, least: 5, shrinks: true, cell: func(t live.Target, width int) span {
		width = min(width, trendWidth)
		queue, arrow := t.Trends.Queue(), map[live.Direction]string{live.Growing: "↑", live.Draining: "↓"}[t.Trends.Direction]
		drawn := sparkline(queue.Figures, queue.Top, max(width-1, 0))
		drawn.safe += arrow
		drawn.safe += spaces(width - line{drawn}.width()).safe
		return drawn
	}})
}

// gpuCell says as much as there is room for.
func gpuCell(t live.Target, width int) span {
	texts := []string{t.GPUNames(), figure.Of(float64(len(t.GPUs))).Count() + "×"}
	if busy := t.GPUUtilization(); busy.Known {
		texts = slices.Insert(texts, 0, texts[0]+" "+busy.Percent())
	}
	troubled := slices.ContainsFunc(t.GPUs, func(g live.GPU) bool { return g.Health != diagnosis.Healthy })
	fitting := max(slices.IndexFunc(texts, func(text string) bool { return line{plain.text(text)}.width() <= width }), 0)
	return figureCell(texts[fitting], troubled)
}

func shardColumns() []column[live.Shard] {
	return append([]column[live.Shard]{words("SHARD", always, 10, func(s live.Shard) span {
		if s.Sleeping {
			return quiet.text(s.Name + " (asleep)")
		}
		return plain.text(s.Name)
	})}, figureColumns(func(s live.Shard) live.Figures { return s.Figures })...)
}

// gpuColumns end with one that differs between a target's list and the host's.
func gpuColumns(last column[live.GPU]) []column[live.GPU] {
	return []column[live.GPU]{
		words("GPU", always, 5, func(g live.GPU) span { return plain.text(g.Name()) }),
		words("STATE", always, 12, func(g live.GPU) span { return toneOf(g.Health).text(g.Label()) }),
		words("MODEL", extra, 0, func(g live.GPU) span { return figureCell(cmp.Or(g.Model, figure.Dash), false) }),
		number("BUSY", high, 4, func(g live.GPU) span { return figureCell(g.Utilization.Percent(), false) }),
		number("MEMORY", middling, 0, func(g live.GPU) span { return figureCell(g.Memory(), false) }),
		number("POWER", low, 5, func(g live.GPU) span { return figureCell(g.Power.In("W"), false) }),
		number("TEMP", low, 5, func(g live.GPU) span { return figureCell(g.Temperature.In("°C"), false) }),
		last,
	}
}

func heldGPUs(gpus []live.GPU, width int) []line {
	share := number("SHARE", middling, 0, func(g live.GPU) span { return figureCell(g.Share.Percent(), false) })
	return tabulate(gpuColumns(share), gpus, width)
}

func hostGPUs(gpus []live.GPU, width int) []line {
	holders := words("HELD BY", high, 14, func(g live.GPU) span { return figureCell(cmp.Or(strings.Join(g.Holders, ", "), figure.Dash), false) })
	return tabulate(gpuColumns(holders), gpus, width)
}
