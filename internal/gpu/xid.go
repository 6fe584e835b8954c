package gpu

import "slices"

// XidClass is a kind of error that NVIDIA's driver reports with an Xid code.
type XidClass struct {
	Name  string
	Codes []int
	// Fault is set if the GPU, its firmware or its driver needs attention, whichever engine runs on it.
	Fault  bool
	Advice string
}

// XidClasses follow the actions of NVIDIA's catalogue. A test holds the mixin's alerts to them.
var XidClasses = []XidClass{
	{"memory", []int{48, 64, 95, 140, 171, 172}, true, "Drain the GPU and reset it. Replace it if the error returns."},
	{"bus", []int{54, 74, 79, 136, 143, 144, 145, 146, 149, 150, 155, 156}, true,
		"Drain the host, and check the GPU's link and power. After Xid 79, reboot."},
	{"firmware", []int{46, 62, 109, 110, 119, 120, 158}, true, "Drain the GPU and reset it."},
	{"key_rotation", []int{151}, true, "Restart the virtual machine."},
	// It can take the place of the code that it follows before a scrape has seen that.
	{"recovery", []int{154}, true, "Look in the kernel's log for the recovery action that the driver asks for, and for the Xid before this one."},
	{"contained", []int{94}, true, "Restart the engine, and watch the GPU's memory errors."},
	{"application", []int{11, 13, 25, 31, 32, 69}, false, "Restart the engine. Suspect the GPU only if other models fail on it too."},
	{"aftermath", []int{43, 45}, false, "Look in the kernel's log for an earlier Xid."},
	{"early_warning", []int{63, 92, 147, 148}, false, "Nothing is needed now. Watch whether it repeats."},
}

// FellOffTheBus is the Xid after which a source calls a GPU unhealthy for as long as the code stays.
const FellOffTheBus = 79

// ClassifyXid gives the class "unknown" for a code that is not listed. A gpu_last_xid of 0 is no code.
func ClassifyXid(code int) XidClass {
	for _, class := range XidClasses {
		if slices.Contains(class.Codes, code) {
			return class
		}
	}
	return XidClass{Name: "unknown", Advice: "Look the code up in NVIDIA's Xid catalogue."}
}
