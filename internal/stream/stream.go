// Package stream gives each member of a family its own random numbers, so that
// a result does not depend on the order in which the members are computed.
package stream

import "math/rand/v2"

// splitMix is the generator of Steele, Lea and Flood (2014). It takes neighbouring
// seeds to unrelated results, and is cheaper than PCG.
type splitMix uint64

func (s *splitMix) Uint64() uint64 {
	*s += 0x9e3779b97f4a7c15
	x := uint64(*s)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Derive returns the seed of a family's member.
func Derive(seed uint64, member int) uint64 {
	family := splitMix(seed)
	own := splitMix(family.Uint64() + uint64(member))
	return own.Uint64()
}

// From returns a generator on a user's source, or on one seeded at random if that
// is nil.
func From(src rand.Source) *rand.Rand {
	if src == nil {
		src = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	return rand.New(src)
}

// Source is a generator that can be moved to a member's stream at no cost.
type Source struct {
	rand.Rand
	state splitMix
	_     [104]byte // so that no two goroutines' states share a cache line
}

// New returns a source at the start of a member's stream.
func New(seed uint64, member int) *Source {
	s := &Source{}
	s.Rand = *rand.New(&s.state)
	s.Restart(seed, member)
	return s
}

// Restart moves to the start of a member's stream.
func (s *Source) Restart(seed uint64, member int) { s.state = splitMix(Derive(seed, member)) }
