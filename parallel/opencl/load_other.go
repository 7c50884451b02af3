//go:build !linux || !(amd64 || arm64)

package opencl

import "errors"

func load() error { return errors.New("OpenCL is loaded only on Linux, for amd64 and arm64") }

func unregisteredPlatforms() []handle { return nil }
