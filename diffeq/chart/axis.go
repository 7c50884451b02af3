package chart

import (
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

func makeLogarithmic(a *plot.Axis) {
	a.Scale, a.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decadeTicks)
}

func logarithmic(a *plot.Axis) bool { return a.Scale == plot.LogScale{} }

// drawable leaves room for the arithmetic that places ticks.
func drawable(value float64) bool { return math.Abs(value) < 1e150 }

// shows reports whether a value has a place on an axis.
func shows(a *plot.Axis, value float64) bool {
	return drawable(value) && (value > 1e-150 || !logarithmic(a))
}

// settle gives an axis a range that can be drawn, and lengthens it by a share
// that keeps the legend clear of the curves.
func settle(a *plot.Axis, share float64) {
	if !logarithmic(a) {
		if a.Max-a.Min <= 1e-12*math.Abs(a.Max) && a.Min <= a.Max {
			room := max(math.Abs(a.Max)/10, 1e-12)
			a.Min, a.Max = a.Min-room, a.Max+room
		}
		if a.Min < a.Max {
			a.Max += share * (a.Max - a.Min)
		}
		return
	}
	if a.Min > a.Max {
		a.Min, a.Max = 1, 10
	}
	if a.Max < 10*a.Min { // it would have one labelled tick at most
		a.Min, a.Max = math.Pow(10, math.Floor(math.Log10(a.Min))), math.Pow(10, math.Floor(math.Log10(a.Max))+1)
	}
	a.Max *= math.Pow(a.Max/a.Min, share)
}

// roundBelow returns the largest of 1, 2 or 5 times a power of ten that is not above x.
func roundBelow(x float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(x))))
	for _, digit := range []float64{5, 2} {
		if digit*power <= x {
			return digit * power
		}
	}
	return power
}

func roundTicks(low, high float64) (ticks []plot.Tick) {
	step := roundBelow((high - low) / 4)
	for k := float64(int64(math.Ceil(low / step))); k*step <= high && len(ticks) < 20; k++ {
		ticks = append(ticks, plot.Tick{Value: k * step, Label: label(k * step)})
	}
	return ticks
}

// decadeTicks marks the powers of ten, and 2 and 5 times them if they are few.
func decadeTicks(low, high float64) (ticks []plot.Tick) {
	digits := []float64{1}
	if high < 300*low {
		digits = []float64{1, 2, 5}
	}
	first, last := int(math.Floor(math.Log10(low))), int(math.Ceil(math.Log10(high)))
	for k := first; k <= last; k += 1 + (last-first)/12 {
		for _, digit := range digits {
			if value := digit * math.Pow10(k); value > low*(1-1e-9) && value < high*(1+1e-9) {
				ticks = append(ticks, plot.Tick{Value: value, Label: label(value)})
			}
		}
	}
	return ticks
}

// label writes a round value without its rounding error, and a million as 1e6.
func label(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 14, 64), 64)
	return plainExponent.Replace(strconv.FormatFloat(rounded, 'g', -1, 64))
}

var plainExponent = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-")
