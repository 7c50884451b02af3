package opencl

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// ErrNoDevice says that there is no OpenCL device that could do the work.
var ErrNoDevice = errors.New("opencl: no device")

// A Device is an OpenCL device with float64 arithmetic. It is safe for concurrent
// use, and keeps the programs that it has compiled.
type Device struct {
	id    handle
	name  string
	kinds uint64

	mu       sync.Mutex
	context  handle
	programs map[string]handle // by their options
}

// String returns the device's name.
func (d *Device) String() string { return d.name }

// GPU reports whether the device is one.
func (d *Device) GPU() bool { return d.kinds&typeGPU != 0 }

// Devices returns those with float64 arithmetic, GPUs first, or else [ErrNoDevice].
func Devices() ([]*Device, error) {
	devices, err := findDevices()
	return slices.Clone(devices), err
}

var findDevices = sync.OnceValues(func() (devices []*Device, err error) {
	if err := load(); err != nil {
		return nil, fmt.Errorf("%w: %w; install the OpenCL driver of your GPU", ErrNoDevice, err)
	}
	if devices = devicesOf(list(cl.GetPlatformIDs)); !slices.ContainsFunc(devices, (*Device).GPU) {
		devices = append(devices, devicesOf(unregisteredPlatforms())...)
	}
	if devices == nil {
		return nil, fmt.Errorf("%w: no OpenCL driver offers one with float64 arithmetic", ErrNoDevice)
	}
	slices.SortStableFunc(devices, func(a, b *Device) int { return cmp.Compare(b.kinds&typeGPU, a.kinds&typeGPU) })
	return devices, nil
})

func devicesOf(platforms []handle) (devices []*Device) {
	for _, platform := range platforms {
		for _, id := range list(func(room uint32, dst *handle, count *uint32) status {
			return cl.GetDeviceIDs(platform, typeAll, room, dst, count)
		}) {
			d, doubles := &Device{id: id, programs: map[string]handle{}}, uint64(0)
			cl.GetDeviceInfo(id, infoType, 8, unsafe.Pointer(&d.kinds), nil)
			cl.GetDeviceInfo(id, infoDoubleMode, 8, unsafe.Pointer(&doubles), nil)
			d.name = text(func(room uintptr, dst unsafe.Pointer, size *uintptr) status {
				return cl.GetDeviceInfo(id, infoName, room, dst, size)
			})
			if doubles != 0 {
				devices = append(devices, d)
			}
		}
	}
	return devices
}

// list returns the handles that a query yields. One that fails has none.
func list(query func(room uint32, dst *handle, count *uint32) status) []handle {
	var count uint32
	if query(0, nil, &count) != 0 || count == 0 {
		return nil
	}
	handles := make([]handle, count)
	query(count, &handles[0], nil)
	return handles
}

// text is list for a string.
func text(query func(room uintptr, dst unsafe.Pointer, size *uintptr) status) string {
	var size uintptr
	if query(0, nil, &size) != 0 || size == 0 {
		return ""
	}
	bytes := make([]byte, size)
	query(size, unsafe.Pointer(&bytes[0]), nil)
	return strings.TrimRight(string(bytes), "\x00 \n")
}

func firstGPU() (*Device, error) {
	devices, err := findDevices()
	if err != nil {
		return nil, err
	}
	if !devices[0].GPU() {
		return nil, fmt.Errorf("%w: none of %v is a GPU; to use one all the same, set the Device", ErrNoDevice, devices)
	}
	return devices[0], nil
}

//go:embed scan.cl
var source []byte

// program returns the kernels for so many components, in a state of the given size.
func (d *Device) program(components, size int) (handle, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	options := fmt.Sprintf("-D B=%d -D D=%d", components, size)
	if program, ok := d.programs[options]; ok {
		return program, nil
	}
	var s status
	if d.context == 0 {
		if d.context = cl.CreateContext(0, 1, &d.id, 0, 0, &s); s != 0 {
			return 0, s.check("open " + d.name)
		}
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	start, length := &source[0], uintptr(len(source))
	pinner.Pin(start)
	program := cl.CreateProgramWithSource(d.context, 1, &start, &length, &s)
	if s != 0 {
		return 0, s.check("load the kernels")
	}
	if err := cl.BuildProgram(program, 1, &d.id, options, 0, 0).check("compile the kernels"); err != nil {
		defer cl.ReleaseProgram(program)
		return 0, fmt.Errorf("%w: %s", err, text(func(room uintptr, dst unsafe.Pointer, size *uintptr) status {
			return cl.GetProgramBuildInfo(program, d.id, infoBuildLog, room, dst, size)
		}))
	}
	d.programs[options] = program
	return program, nil
}
