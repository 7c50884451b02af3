package filter

// A placement says where an entry of the prior's noise factor goes in some
// storage, and which component's size multiplies it.
type placement struct{ to, from, component uint32 }

type placements []placement

// place lists the placements for the derivatives up to last. where is given the
// row, in slots, and the source that drives derivative j of component m.
func (s *shape) place(last int, where func(row, j, m int) int) placements {
	b, span := s.Block, s.PriorBlock()
	list := make(placements, 0, (last+1)*(last+2)/2*b*span)
	for k := range last + 1 {
		for i := range b {
			for j := range k + 1 {
				for m := i - i%span; m <= i || j < k && m < span; m++ {
					from := (k*span+i%span)*(s.Order+1)*span + j*span + m%span
					list = append(list, placement{uint32(where(s.slot(k)*b+i, j, m)), uint32(from), uint32(i)})
				}
			}
		}
	}
	return list
}

func (list placements) put(dst, noise, sizes []float64) {
	for _, p := range list {
		dst[p.to] = sizes[p.component] * noise[p.from]
	}
}
