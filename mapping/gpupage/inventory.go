package gpupage

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/wildcard"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// Inventory is the GPUs that a page lists. It is immutable, and stays the same value for as long as only readings change.
type Inventory struct {
	// GPUs are the physical ones, in order of index.
	GPUs []*GPU
	// InGPUStackOrder says that each index is a position in the GPUStack worker's list of devices.
	InGPUStackOrder bool
}

// GPU is a physical GPU, or a slice of one.
type GPU struct {
	// Labels are gpu, and gpu_uuid and slice where they apply. A slice has its GPU's index and UUID.
	Labels page.Labels
	// Index and UUID are what a holder may call it by. Either may be empty. A MIG slice's index is like 0/13.
	Index, UUID string
	// Model is the physical GPU's product name.
	Model string
	// Part is how much of the physical GPU it is.
	Part   float64
	Slices []*GPU

	// Pods and PIDs are the holders that the page names.
	Pods []Pod
	PIDs []int
	// HasManyPods is set if the page says only that several pods share it.
	HasManyPods bool

	Host, Profile string
	// Parent is nil for a physical GPU.
	Parent *GPU

	card, partition string
}

// Pod names a pod.
type Pod struct{ Namespace, Name string }

// NormalUUID spells a GPU's UUID so that all sources agree: in lower case, and without GPU- or MIG-.
func NormalUUID(uuid string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(uuid)), "gpu-"), "mig-")
}

// Rows knows which GPU each row of a page is about.
type Rows struct {
	traits *Traits
	// indexesOf has several for a UUID that the source repeats, which then tells nothing.
	indexesOf map[string][]string
	byPlace   map[gpuPlace]*GPU
	Inventory *Inventory
	// Conflict is why the page cannot be one host's.
	Conflict error
}

// gpuPlace is how a row names its GPU.
type gpuPlace struct{ index, slice string }

// NewRows learns the GPUs of a page.
func NewRows(shape *page.Shape, traits *Traits) *Rows {
	r := &Rows{traits: traits, indexesOf: map[string][]string{}, byPlace: map[gpuPlace]*GPU{}}
	eachRow(shape, r.learnIndex)
	eachRow(shape, r.learnGPU)
	r.Inventory = &Inventory{InGPUStackOrder: traits.GPUStackOrder}
	for _, place := range slices.SortedFunc(maps.Keys(r.byPlace), comparePlaces) {
		g := r.byPlace[place]
		slices.SortFunc(g.Pods, comparePods)
		slices.Sort(g.PIDs)
		g.Pods, g.PIDs = slices.Compact(g.Pods), slices.Compact(g.PIDs)
		if g.Parent == nil {
			g.Labels = page.Labels{}.With(naming.GPULabel, g.Index).With(naming.GPUUUIDLabel, g.UUID)
			r.Inventory.GPUs = append(r.Inventory.GPUs, g)
		} else {
			g.Parent.addSlice(g, place.slice)
		}
	}
	for _, g := range r.Inventory.GPUs {
		g.sizeSlices(traits.SliceUnits)
	}
	r.Inventory.GPUs = joinPartitions(r.Inventory.GPUs)
	return r
}

func eachRow(shape *page.Shape, visit func(page.Labels)) {
	var labels page.Labels
	for _, family := range shape.Families {
		for i := range family.Series {
			labels = family.Series[i].LabelsInto(labels)
			visit(labels)
		}
	}
}

func (r *Rows) uuidOf(row page.Labels) string {
	return NormalUUID(row.First(r.traits.Labels.UUID))
}

// learnIndex is for a source that gives the index on one row of each GPU, and only the UUID on the others.
func (r *Rows) learnIndex(row page.Labels) {
	index, uuid := row.First(r.traits.Labels.Index), r.uuidOf(row)
	if known := r.indexesOf[uuid]; index != "" && uuid != "" && len(known) < 2 && !slices.Contains(known, index) {
		r.indexesOf[uuid] = append(known, index)
	}
}

// placeOf has no index for a row that is about no GPU, or about one of several with the same UUID.
func (r *Rows) placeOf(row page.Labels) gpuPlace {
	place := gpuPlace{row.First(r.traits.Labels.Index), row.First(r.traits.Labels.Slice)}
	if place.index != "" {
		return place
	}
	switch uuid := r.uuidOf(row); len(r.indexesOf[uuid]) {
	case 0:
		place.index = uuid
	case 1:
		place.index = r.indexesOf[uuid][0]
	}
	return place
}

// Subject returns the GPU or slice that a row is about, or nil. A partition is a slice that the source lists as a GPU of its own.
func (r *Rows) Subject(row page.Labels) (g *GPU, isPartition bool) {
	place := r.placeOf(row)
	g = r.byPlace[place]
	return g, g != nil && g.Parent != nil && place.slice == ""
}

func (r *Rows) learnGPU(row page.Labels) {
	place, names := r.placeOf(row), &r.traits.Labels
	if place.index == "" {
		return
	}
	whole := r.gpuAt(gpuPlace{index: place.index})
	if uuid := r.uuidOf(row); len(r.indexesOf[uuid]) < 2 {
		r.setOnce(&whole.UUID, uuid, whole, "UUIDs")
	}
	r.setOnce(&whole.Host, row.First(names.Host), whole, "hosts")
	whole.Model = cmp.Or(whole.Model, row.First(names.Model))
	whole.card = cmp.Or(whole.card, row.First(names.Card))
	whole.partition = cmp.Or(whole.partition, row.First(names.Partition))

	g := r.gpuAt(place)
	if g != whole {
		g.Parent, g.Index = whole, place.index+"/"+place.slice
		g.UUID = cmp.Or(g.UUID, NormalUUID(row.First(names.SliceUUID)))
		g.Profile = cmp.Or(g.Profile, row.First(names.SliceProfile))
	}
	switch pod := row.First(names.Pod); pod {
	case "":
	case r.traits.ManyPods:
		g.HasManyPods = true
	default:
		g.Pods = append(g.Pods, Pod{row.First(names.Namespace), pod})
	}
	for text := range strings.SplitSeq(row.First(names.PID), ",") {
		if pid, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && pid > 0 {
			g.PIDs = append(g.PIDs, pid)
		}
	}
}

func (r *Rows) gpuAt(place gpuPlace) *GPU {
	if r.byPlace[place] == nil {
		r.byPlace[place] = &GPU{Index: place.index, Part: 1}
	}
	return r.byPlace[place]
}

func (r *Rows) setOnce(field *string, value string, g *GPU, what string) {
	if *field == "" {
		*field = value
	} else if value != "" && value != *field {
		r.Conflict = fmt.Errorf("the page gives GPU %.40q two %s, so it seems to cover more than one host", g.Index, what)
	}
}

// compareNumbers puts 2 before 10.
func compareNumbers(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func comparePlaces(a, b gpuPlace) int {
	return cmp.Or(compareNumbers(a.index, b.index), compareNumbers(a.slice, b.slice))
}

func comparePods(a, b Pod) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func (g *GPU) addSlice(slice *GPU, name string) {
	slice.Parent, slice.Model, slice.Host = g, g.Model, g.Host
	slice.Labels = g.Labels.With(naming.SliceLabel, name)
	g.Slices = append(g.Slices, slice)
}

// profileUnits finds the 3 of a MIG profile such as 3g.40gb.
var profileUnits = regexp.MustCompile(`(\d{1,3})g\.`)

// sizeSlices gives each slice its compute units over the GPU's, or else an equal part. Together they are never more than the GPU.
func (g *GPU) sizeSlices(units []sliceUnits) {
	fitting := slices.IndexFunc(units, func(u sliceUnits) bool { return u.Units > 0 && MatchesModel(u.Model, g.Model) })
	total := 0.0
	for _, slice := range g.Slices {
		slice.Part = 1 / float64(len(g.Slices))
		if found := profileUnits.FindStringSubmatch(slice.Profile); found != nil && fitting >= 0 {
			own, _ := strconv.Atoi(found[1]) // It is all digits.
			slice.Part = float64(own) / float64(units[fitting].Units)
		}
		total += slice.Part
	}
	for _, slice := range g.Slices {
		slice.Part /= max(total, 1)
	}
}

// MatchesModel takes a pattern in any letter case, in which * is any text.
func MatchesModel(pattern, model string) bool {
	return wildcard.Match(strings.ToLower(pattern), strings.ToLower(model))
}

// joinPartitions makes the partitions of one card the slices of one GPU, which has the labels of the first of them.
func joinPartitions(listed []*GPU) []*GPU {
	onCard := map[string][]*GPU{}
	for _, g := range listed {
		if g.card != "" && g.partition != "" {
			onCard[g.card] = append(onCard[g.card], g)
		}
	}
	joined := map[*GPU]*GPU{}
	for _, partitions := range onCard {
		byNumber := func(a, b *GPU) int { return compareNumbers(a.partition, b.partition) }
		slices.SortFunc(partitions, byNumber)
		// A number that repeats shows that the serial number is a placeholder, which several cards share.
		distinct := slices.CompactFunc(slices.Clone(partitions), func(a, b *GPU) bool { return byNumber(a, b) == 0 })
		if len(partitions) == 1 || len(distinct) < len(partitions) {
			continue
		}
		first := partitions[0]
		whole := &GPU{Labels: first.Labels, Model: first.Model, Part: 1, Host: first.Host}
		for _, partition := range partitions {
			whole.addSlice(partition, partition.partition)
		}
		whole.sizeSlices(nil)
		joined[first] = whole
	}
	var physical []*GPU
	for _, g := range listed {
		if g.Parent == nil {
			physical = append(physical, g)
		} else if whole := joined[g]; whole != nil {
			physical = append(physical, whole)
		}
	}
	return physical
}
