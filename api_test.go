package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const modulePath = "github.com/inference-exporter/inference_exporter"

// testdata/released-api.txt is what exportedAPI gave for the last release. Lines are only ever added to it.
func TestTheReleasedAPIIsStillThere(t *testing.T) {
	current := exportedAPI(t, "config", "mapping", "collector")
	// The release named these types from an internal package, where no other program could.
	madePublic := strings.NewReplacer("exposition.", "page.")
	for line := range strings.Lines(testbed.ReadFile(t, "testdata/released-api.txt")) {
		if released := madePublic.Replace(strings.TrimSpace(line)); !slices.Contains(current, released) {
			t.Errorf("the API no longer has: %s", released)
		}
	}
}

// exportedAPI has a line for each name, field and method, with its type.
func exportedAPI(t *testing.T, packages ...string) (lines []string) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, name := range packages {
		pkg, err := compiled.Import(modulePath + "/" + name)
		testbed.Must(t, err)
		for _, declared := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(declared); object.Exported() {
				lines = append(lines, describeObject(name+"."+declared, object)...)
			}
		}
	}
	return lines
}

func describeObject(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.TypeName:
		return describeType(name, object.Type())
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, typeText(object.Type()), object.Val())}
	default:
		return []string{name + " " + typeText(object.Type())}
	}
}

func describeType(name string, declared types.Type) []string {
	var lines []string
	if structure, isStruct := declared.Underlying().(*types.Struct); isStruct {
		lines = append(lines, "type "+name+" struct")
		for field := range structure.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, field.Name(), typeText(field.Type())))
			}
		}
	} else {
		lines = append(lines, "type "+name+" "+typeText(declared.Underlying()))
	}
	if types.Comparable(declared) {
		lines = append(lines, "comparable "+name)
	}
	for receiver, on := range map[string]types.Type{name: declared, "*" + name: types.NewPointer(declared)} {
		for method := range types.NewMethodSet(on).Methods() {
			if method.Obj().Exported() && len(method.Index()) == 1 {
				lines = append(lines, fmt.Sprintf("method (%s).%s %s", receiver, method.Obj().Name(), typeText(method.Type())))
			}
		}
	}
	return lines
}

// typeText leaves out the names of parameters, which are free to change.
func typeText(t types.Type) string {
	if signature, isFunc := t.(*types.Signature); isFunc {
		t = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(token.NoPos, nil, "", variable.Type()))
	}
	return types.NewTuple(variables...)
}

func TestTheBuiltinLayerIsMappingsYAML(t *testing.T) {
	if testbed.ReadFile(t, "mapping/generated/mappings.yaml") != string(builtInMappings) {
		t.Error("mapping/generated/mappings.yaml is not a copy of mappings.yaml; run make generate")
	}
}
