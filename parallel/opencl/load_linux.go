//go:build amd64 || arm64

package opencl

import (
	"reflect"

	"github.com/ebitengine/purego"
)

// load fills in cl.
func load() error {
	library, err := purego.Dlopen("libOpenCL.so.1", purego.RTLD_NOW)
	if err != nil {
		return err
	}
	for field, function := range reflect.ValueOf(&cl).Elem().Fields() {
		address, err := purego.Dlsym(library, "cl"+field.Name)
		if err != nil {
			return err
		}
		purego.RegisterFunc(function.Addr().Interface(), address)
	}
	return nil
}
