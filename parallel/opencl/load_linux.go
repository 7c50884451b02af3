//go:build amd64 || arm64

package opencl

import (
	"os"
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

// unregisteredPlatforms returns those of NVIDIA's driver, which containers often have
// without the file that tells the loader of it. The loader's functions take its
// objects all the same. A user who has named the drivers gets no others.
func unregisteredPlatforms() []handle {
	if os.Getenv("OCL_ICD_VENDORS") != "" {
		return nil
	}
	driver, err := purego.Dlopen("libnvidia-opencl.so.1", purego.RTLD_NOW)
	if err != nil {
		return nil
	}
	find, err := purego.Dlsym(driver, "clGetExtensionFunctionAddress")
	if err != nil {
		return nil
	}
	var lookUp func(name string) uintptr
	purego.RegisterFunc(&lookUp, find)
	address, query := lookUp("clIcdGetPlatformIDsKHR"), cl.GetPlatformIDs
	if address == 0 {
		return nil
	}
	purego.RegisterFunc(&query, address)
	return list(query)
}
