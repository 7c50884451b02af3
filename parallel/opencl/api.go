package opencl

import (
	"fmt"
	"unsafe"
)

// A handle is an object of the OpenCL library.
type handle uintptr

// A status is the result of a call: zero, or an error code.
type status int32

// check returns the error of the named action, if it failed.
func (s status) check(action string) error {
	const allocationFailure, outOfHostMemory, invalidBufferSize = -4, -6, -61
	switch {
	case s == 0:
		return nil
	case s <= allocationFailure && s >= outOfHostMemory || s == invalidBufferSize:
		return fmt.Errorf("opencl: the device lacks the memory to %s (error %d); use fewer steps, or parallel.IEKS", action, s)
	}
	return fmt.Errorf("opencl: could not %s (error %d)", action, s)
}

// The library's constants.
const (
	typeCPU, typeGPU, typeAll          = 1 << 1, 1 << 2, 0xffffffff
	infoType, infoName, infoDoubleMode = 0x1000, 0x102b, 0x1032
	infoBuildLog                       = 0x1183
	readWrite, blocking                = 1, 1
)

// cl is the part of OpenCL 1.2 that is used. The name of each function in the
// library is that of its field, after "cl".
var cl struct {
	GetPlatformIDs func(room uint32, dst *handle, count *uint32) status
	GetDeviceIDs   func(platform handle, kinds uint64, room uint32, dst *handle, count *uint32) status
	GetDeviceInfo  func(device handle, what uint32, room uintptr, dst unsafe.Pointer, size *uintptr) status

	CreateContext           func(properties uintptr, count uint32, devices *handle, notify, data uintptr, s *status) handle
	CreateProgramWithSource func(context handle, count uint32, sources **byte, lengths *uintptr, s *status) handle
	BuildProgram            func(program handle, count uint32, devices *handle, options string, notify, data uintptr) status
	GetProgramBuildInfo     func(program, device handle, what uint32, room uintptr, dst unsafe.Pointer, size *uintptr) status

	CreateCommandQueue func(context, device handle, properties uint64, s *status) handle
	CreateKernel       func(program handle, name string, s *status) handle
	CreateBuffer       func(context handle, flags uint64, size, host uintptr, s *status) handle

	EnqueueWriteBuffer, EnqueueReadBuffer transfer
	SetKernelArg                          func(kernel handle, index uint32, size uintptr, value unsafe.Pointer) status
	EnqueueNDRangeKernel                  func(queue, kernel handle, dimensions uint32, offset, global, local *uintptr, waits uint32, waitFor, event uintptr) status

	Finish, ReleaseCommandQueue, ReleaseKernel, ReleaseMemObject, ReleaseProgram func(handle) status
}

type transfer func(queue, buffer handle, blocking uint32, offset, size uintptr, host unsafe.Pointer, waits uint32, waitFor, event uintptr) status
