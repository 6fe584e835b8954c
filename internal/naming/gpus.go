package naming

// The labels that name a GPU, or a slice of one.
const (
	GPULabel     = "gpu"
	GPUUUIDLabel = "gpu_uuid"
	SliceLabel   = "slice"
)

// The labels that only a GPU's info has.
const (
	GPUModelLabel     = "gpu_model"
	VendorLabel       = "vendor"
	HostLabel         = "host"
	SourceLabel       = "source"
	SliceProfileLabel = "slice_profile"
)

// MethodLabel says how a GPU's holder was found.
const MethodLabel = "method"
