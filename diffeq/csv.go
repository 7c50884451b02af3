package diffeq

import (
	"encoding/csv"
	"io"
	"strconv"
)

// WriteCSV writes the Points, one to a row, under the header
// t, y0, y1, ..., sd0, sd1, ... Every number reads back exactly.
func (s *Solution) WriteCSV(w io.Writer) error {
	out, row := csv.NewWriter(w), []string{"t"}
	for _, prefix := range []string{"y", "sd"} {
		for i := range s.dim() {
			row = append(row, prefix+strconv.Itoa(i))
		}
	}
	if err := out.Write(row); err != nil {
		return err
	}
	for p := range s.Points() {
		row = row[:0]
		for _, values := range [][]float64{{p.T}, p.Mean, p.StdDev} {
			for _, v := range values {
				row = append(row, strconv.FormatFloat(v, 'g', -1, 64))
			}
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
