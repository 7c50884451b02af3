package opencl

import (
	"context"
	"unsafe"
)

// A queue is one solver's work on a device. After an error it does nothing more.
type queue struct {
	device      *Device
	id, program handle
	err         error
	releases    []func()
}

func newQueue(d *Device, components, size int) *queue {
	q := &queue{device: d}
	q.program, q.err = d.program(components, size)
	q.id = q.create("open a queue", cl.ReleaseCommandQueue, func(s *status) handle { return cl.CreateCommandQueue(d.context, d.id, 0, s) })
	return q
}

func (q *queue) do(action string, call func() status) {
	if q.err == nil {
		q.err = call().check(action)
	}
}

// create makes an object that lasts until close.
func (q *queue) create(action string, release func(handle) status, call func(*status) handle) (object handle) {
	q.do(action, func() (s status) {
		if object = call(&s); s == 0 {
			q.releases = append(q.releases, func() { release(object) })
		}
		return s
	})
	return object
}

func (q *queue) close() {
	for ; len(q.releases) > 0; q.releases = q.releases[:len(q.releases)-1] {
		q.releases[len(q.releases)-1]()
	}
}

func (q *queue) kernel(name string) handle {
	return q.create("find the kernel "+name, cl.ReleaseKernel, func(s *status) handle { return cl.CreateKernel(q.program, name, s) })
}

// buffer returns room for so many float64 values.
func (q *queue) buffer(values int) handle {
	return q.create("hold the problem", cl.ReleaseMemObject, func(s *status) handle {
		return cl.CreateBuffer(q.device.context, readWrite, 8*uintptr(values), 0, s)
	})
}

// move copies between the host and a buffer, from the given item of that on.
func move[T int32 | float64](q *queue, direction transfer, buffer handle, offset int, host []T) {
	size := unsafe.Sizeof(host[0])
	q.do("copy the problem", func() status {
		return direction(q.id, buffer, blocking, uintptr(offset)*size, uintptr(len(host))*size, unsafe.Pointer(&host[0]), 0, 0, 0)
	})
}

// launch runs a kernel on so many items. Its arguments are a range of those, the
// numbers and the buffers. A running kernel cannot be stopped, so each range is
// only as long as keeps the device busy.
func (q *queue) launch(ctx context.Context, kernel handle, items int, numbers []int, buffers ...handle) {
	group, most := 64, 1<<16
	if q.device.kinds&typeCPU != 0 { // a whole group's variables would lie on one thread's stack
		group, most = 1, 256
	}
	set := func(index int, size uintptr, value unsafe.Pointer) {
		q.do("set an argument", func() status { return cl.SetKernelArg(kernel, uint32(index), size, value) })
	}
	for i := range buffers {
		set(2+len(numbers)+i, unsafe.Sizeof(buffers[i]), unsafe.Pointer(&buffers[i]))
	}
	for from := 0; from < items && q.err == nil && ctx.Err() == nil; from += most {
		to := min(items, from+most)
		for i, number := range append([]int{from, to}, numbers...) {
			set(i, 4, unsafe.Pointer(new(int32(number))))
		}
		global, local := uintptr((to-from+group-1)/group*group), uintptr(group)
		q.do("start a kernel", func() status { return cl.EnqueueNDRangeKernel(q.id, kernel, 1, nil, &global, &local, 0, 0, 0) })
		q.do("run a kernel", func() status { return cl.Finish(q.id) })
	}
}
