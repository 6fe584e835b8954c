package naming

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/common/model"
)

// MaxNameLength is the longest target name, in bytes.
const MaxNameLength = 512

// CheckName reports why a target cannot have this name.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case len(name) > MaxNameLength:
		return fmt.Errorf("the name is longer than the limit of %d bytes", MaxNameLength)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("the name must be UTF-8 text without control characters")
	}
	return nil
}

// CheckLabelName reports why the text format cannot carry a label of this name.
func CheckLabelName(name string) error {
	if !model.LegacyValidation.IsValidLabelName(name) || strings.HasPrefix(name, model.ReservedLabelPrefix) {
		return fmt.Errorf("%q is not a valid label name: use letters, digits and _, and do not start with a digit or __", name)
	}
	return nil
}

// CheckLabel reports why a target cannot have this label.
func CheckLabel(name model.LabelName, value model.LabelValue) error {
	if err := CheckLabelName(string(name)); err != nil {
		return err
	}
	switch {
	case slices.Contains(reservedFromTargets, string(name)):
		return fmt.Errorf("label %q is set by the exporter; choose another name", name)
	case !value.IsValid():
		return fmt.Errorf("the value of label %q is not UTF-8 text", name)
	case name == RoleLabel && Role(string(value)) != string(value):
		return errors.New("engine_role must be frontend, prefill or decode")
	}
	return nil
}
