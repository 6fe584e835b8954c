package capacity

import "math"

// stepLoad is what makes a step slower than the floor.
type stepLoad struct{ batch, promptTokens float64 }

// scaledTo is the same mix of requests at another batch.
func (l stepLoad) scaledTo(batch float64) stepLoad {
	return stepLoad{batch, l.promptTokens * batch / l.batch}
}

// fit is the time for an output against a step's load, by least squares.
//
// Prompts come with requests, so the batch explains most of them. The second term is for the surplus that it does not explain.
type fit struct {
	count                 float64
	mean                  stepLoad
	leastBatch, mostBatch float64
	meanTime              float64
	tokensPerOutput       float64
	// kvCachePerRequest is a share of the cache, and so a measure of how long the contexts are. It is 0 if that is not known.
	kvCachePerRequest float64

	promptsPerBatch float64
	batch, surplus  term
	// noise is the variance of the times about the fit.
	noise float64
}

// term is one variable of a fit, about its mean.
type term struct{ squares, products float64 }

func (t *term) add(x, y float64) { t.squares, t.products = t.squares+x*x, t.products+x*y }

// slope is 0 for a variable that did not vary.
func (t term) slope() float64 { return t.over(t.products) }

func (t term) over(value float64) float64 {
	const roundingNoise = 1e-9
	if t.squares < roundingNoise {
		return 0
	}
	return value / t.squares
}

// newFit takes at least four windows.
func newFit(windows []window) fit {
	f := fit{count: float64(len(windows)), leastBatch: math.Inf(1)}
	for i := range windows {
		w, load := &windows[i], windows[i].load()
		f.mean = stepLoad{f.mean.batch + load.batch/f.count, f.mean.promptTokens + load.promptTokens/f.count}
		f.leastBatch, f.mostBatch = min(f.leastBatch, load.batch), max(f.mostBatch, load.batch)
		f.meanTime += w.perOutput() / f.count
	}
	all := together(windows)
	f.tokensPerOutput, f.kvCachePerRequest = all.tokens/all.outputs, all.kvCachePerRequest()

	var prompts term
	for i := range windows {
		load := windows[i].load()
		prompts.add(load.batch-f.mean.batch, load.promptTokens-f.mean.promptTokens)
	}
	f.promptsPerBatch = prompts.slope()

	var variance float64
	for i := range windows {
		batch, surplus := f.distanceTo(windows[i].load())
		seconds := windows[i].perOutput() - f.meanTime
		f.batch.add(batch, seconds)
		f.surplus.add(surplus, seconds)
		variance += seconds * seconds
	}
	const parameters = 3
	f.noise = max(variance-f.batch.slope()*f.batch.products-f.surplus.slope()*f.surplus.products, 0) / (f.count - parameters)
	return f
}

func (f fit) distanceTo(load stepLoad) (batch, surplus float64) {
	batch = load.batch - f.mean.batch
	return batch, load.promptTokens - f.mean.promptTokens - f.promptsPerBatch*batch
}

// at reads the fit, with the standard error of that reading. Where the batch has hardly varied, it can be read only at that batch.
func (f fit) at(load stepLoad) (seconds, standardError float64) {
	const sameBatch = 0.05
	batch, surplus := f.distanceTo(load)
	if f.mostBatch-f.leastBatch <= sameBatch*f.mean.batch {
		if math.Abs(batch) > sameBatch*f.mean.batch {
			return f.meanTime, math.Inf(1)
		}
		return f.meanTime, math.Sqrt(f.noise / f.count)
	}
	leverage := 1/f.count + f.batch.over(batch*batch) + f.surplus.over(surplus*surplus)
	return f.meanTime + f.batch.slope()*batch + f.surplus.slope()*surplus, math.Sqrt(f.noise * leverage)
}
