// Package chart draws solutions, on gonum/plot. A picture is a list of layers:
//
//	_, err := chart.Save("sir.png",
//		chart.Axes{Title: "An epidemic", X: "day"},
//		chart.Band{Of: sol, Names: []string{"S", "I", "R"}},
//		chart.Dots{X: days, Y: cases, Name: "reported"},
//	)
//
// A solver's band is often too thin to see. [Band] can magnify it, and [StdDev]
// draws its width on a logarithmic axis.
//
// Each curve takes the next colour. Values that an axis cannot show (NaN,
// infinities, and zero or less on a logarithmic axis) leave a gap. Text is drawn
// as it is given, with no markup.
package chart
