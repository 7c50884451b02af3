package shifted

// narrow is a band's factorisation in the commonest case: a width of two at most, and
// no need to swap rows. It keeps a row's few neighbours in registers, and the two
// triangles apart, which halves the traffic of a solve.
type narrow[T number] struct {
	lower [][2]T // the multipliers of the rows two back and one back
	upper [][3]T // the inverse pivot, and the entries after it
}

// factor takes the five entries around the diagonal of each row from fill. It
// reports whether it could do without swaps.
func (f *narrow[T]) factor(n int, fill func(row *[5]T, i int)) bool {
	if f.lower == nil {
		f.lower, f.upper = make([][2]T, n), make([][3]T, n)
	}
	var row [5]T
	var near0, near1, near2, far0, far1, far2 T // the last two rows of upper
	for i := range n {
		fill(&row, i)
		first := row[0] * far0
		second := (row[1] - first*far1) * near0
		if !(magnitude(first)+magnitude(second) <= 4) {
			return false
		}
		pivot := row[2] - first*far2 - second*near1
		far0, far1, far2 = near0, near1, near2
		near0, near1, near2 = inverse(pivot), row[3]-second*near2, row[4]
		l, u := &f.lower[i], &f.upper[i]
		l[0], l[1], u[0], u[1], u[2] = first, second, near0, near1, near2
	}
	return true
}

func (f *narrow[T]) solve(x []T) {
	var near, far T
	for i := range x {
		l := &f.lower[i]
		near, far = x[i]-l[0]*far-l[1]*near, near
		x[i] = near
	}
	near, far = 0, 0
	for i := len(x) - 1; i >= 0; i-- {
		u := &f.upper[i]
		near, far = (x[i]-u[2]*far-u[1]*near)*u[0], near
		x[i] = near
	}
}
