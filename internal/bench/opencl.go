package main

import (
	"context"
	"fmt"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/parallel"
	"github.com/probode/probode/parallel/opencl"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

func init() { sections["gpu"] = timeGPU }

// timeGPU times whole solves on the first GPU, transfers included.
func timeGPU() {
	devices, err := opencl.Devices()
	if err != nil || !devices[0].GPU() {
		fmt.Println("Not measured: this machine has no GPU that OpenCL can use.")
		return
	}
	fhn := problems.FitzHughNagumo().IVP
	fhn.T1 = 100
	header("fhn to t = 100, order 2, N = 2²⁰", "smoother.EKS", "parallel.IEKS", devices[0].String(), "against EKS")
	for i, bars := range []string{"fitted bars", "textbook bars"} {
		s := diffeq.Settings{Step: fhn.T1 / (1 << 20), Prior: prior.IWP{Order: 2}, RawPosterior: i == 1}
		must(diffeq.Solve(context.Background(), fhn, &diffeq.Settings{Prior: s.Prior, Step: 0.01, Inference: opencl.IEKS{}})) // compiles the kernels
		once, _ := timeInference(fhn, s, smoother.EKS{})
		cores, _ := timeInference(fhn, s, parallel.IEKS{})
		device, _ := timeInference(fhn, s, opencl.IEKS{})
		row(bars, duration(once), duration(cores), duration(device), times(once/device))
	}
}
