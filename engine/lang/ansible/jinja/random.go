package jinja

import (
	"crypto/sha512"
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"
)

// below gives a number from 0 up to a bound.
type below func(bound int) int

// generator gives Python's numbers for a seed, so that a host keeps the minute or the port that Ansible gave it.
func (c *call) generator(seedPosition int) below {
	switch seed := c.arg(seedPosition, "seed", nil).(type) {
	case nil:
	case int:
		c.charge(twisterWords)
		return newTwister(big.NewInt(int64(seed))).below
	default:
		c.charge(twisterWords + len(Text(seed)))
		sum := sha512.Sum512([]byte(Text(seed)))
		return newTwister(new(big.Int).SetBytes(append([]byte(Text(seed)), sum[:]...))).below
	}
	if c.Rand == nil {
		failf("nothing can be random here")
	}
	return c.Rand.IntN
}

func random(c *call) Value {
	end, isNumber := c.input.(int)
	if !isNumber {
		return item(c.items(), c.generator(2)(max(length(c.input), 1)))
	}
	start, step := asInt(c.arg(0, "start", 0)), max(asInt(c.arg(1, "step", 1)), 1)
	if end-start <= 0 {
		failf("there is no number from %d up to %d", start, end)
	}
	return start + step*c.generator(2)((end-start-1)/step+1)
}

func shuffle(c *call) Value {
	items, pick := slices.Clone(c.items()), c.generator(0)
	for i := len(items) - 1; i > 0; i-- {
		j := pick(i + 1)
		items[i], items[j] = items[j], items[i]
	}
	return items
}

const twisterWords = 624

// twister is the Mersenne Twister, MT19937. Its constants are those of that algorithm.
type twister struct {
	state [twisterWords]uint32
	at    int
}

func newTwister(seed *big.Int) *twister {
	// The key is the seed's words, the lowest first.
	padded := seed.FillBytes(make([]byte, 4*max((seed.BitLen()+31)/32, 1)))
	key := mapped(slices.Collect(slices.Chunk(padded, 4)), binary.BigEndian.Uint32)
	slices.Reverse(key)

	t := &twister{}
	s, i := &t.state, 1
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	mix := func(factor, added uint32) {
		s[i] = (s[i] ^ spread(i)*factor) + added
		i++
		if i == twisterWords {
			s[0], i = s[twisterWords-1], 1
		}
	}
	s[0] = 19650218
	for j := 1; j < twisterWords; j++ {
		s[j] = 1812433253*spread(j) + uint32(j)
	}
	for j := range max(twisterWords, len(key)) {
		mix(1664525, key[j%len(key)]+uint32(j%len(key)))
	}
	for range twisterWords - 1 {
		mix(1566083941, -uint32(i))
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	s, i := &t.state, t.at
	t.at = (i + 1) % twisterWords
	y := s[i]&0x80000000 | s[t.at]&0x7fffffff
	s[i] = s[(i+397)%twisterWords] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below draws as many bits as the bound has, until they make a number below it.
func (t *twister) below(bound int) int {
	for width := bits.Len(uint(bound)); ; {
		drawn := int(t.next() >> max(32-width, 0))
		if width > 32 {
			drawn |= int(t.next()>>(64-width)) << 32
		}
		if drawn < bound {
			return drawn
		}
	}
}
