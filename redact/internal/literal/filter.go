package literal

import "slices"

// The filter is a bucketed shift-or over pairs of bytes, after the FDR of Wang
// and others (Hyperscan, NSDI 2019). It looks up every other pair of the text.
// A key that starts at an even place spans four such pairs. One at an odd place
// does too, with any byte before it. For either case the keys are dealt into 32
// buckets, and a pair's row says which buckets it rules out as a key's first,
// second, third or fourth pair. A row fills one register of AVX2, or two of NEON.
const (
	classes = 64 // of bytes, which folds case
	lanes   = 4
	buckets = 32
	// block is how many places are judged at a time.
	block = 32
	// stretch is how many are judged in one call, at most.
	stretch = 2048
	// overread is how many bytes must follow those that are judged or confirmed.
	overread = 8
)

// A row has the even keys' lanes and then the odd ones', each from the last to the first.
type row [2][lanes]uint32

type filter [classes * classes]row

func classOf(b byte) int { return int(b&0x1f | b&0x40>>1) }

func pairAt(text []byte, pos int) int { return classOf(text[pos]) + classes*classOf(text[pos+1]) }

// firstBucket gives the keys of each length buckets of their own, since a short
// key lets every pair pass in the lanes that it does not reach.
var firstBucket = [2*lanes + 2]int{2: 0, 3: 2, 4: 9, 5: 17, 6: 23, 7: 26, 8: 28, 9: buckets}

func newFilter(keys []string) *filter {
	f := new(filter)
	clear(f[:]) // a new page that is read before it is written faults twice
	// What passes by a pair's first byte alone, by its second, and whatever it is.
	var (
		byFirst, bySecond [classes]row
		always            row
	)
	for odd := range 2 {
		deal(keys, odd, func(key string, bucket uint32) {
			for lane := range lanes {
				switch at, to := 2*lane-odd, lanes-1-lane; {
				case at < 0:
					bySecond[classOf(key[0])][odd][to] |= bucket
				case at >= len(key):
					always[odd][to] |= bucket
				case at == len(key)-1:
					byFirst[classOf(key[at])][odd][to] |= bucket
				default:
					f[classOf(key[at])+classes*classOf(key[at+1])][odd][to] |= bucket
				}
			}
		})
	}
	for second := range classes {
		bySecond[second].include(&always)
		for first := range classes {
			r := &f[first+classes*second]
			for odd := range r {
				r, a, b := &r[odd], &byFirst[first][odd], &bySecond[second][odd]
				r[0], r[1], r[2], r[3] = ^(r[0] | a[0] | b[0]), ^(r[1] | a[1] | b[1]), ^(r[2] | a[2] | b[2]), ^(r[3] | a[3] | b[3])
			}
		}
	}
	return f
}

func (r *row) include(other *row) {
	for odd := range r {
		for lane := range lanes {
			r[odd][lane] |= other[odd][lane]
		}
	}
}

// deal gives each key a bucket. A byte that stands alone in its pair rules out
// the least, so the keys that share it are kept together.
func deal(keys []string, odd int, place func(key string, bucket uint32)) {
	const indexBits = 32
	var total, dealt [2*lanes + 1]int
	order := make([]uint64, len(keys))
	for i, key := range keys {
		size := min(len(key), 2*lanes)
		total[size]++
		rank := 0
		if odd == 1 {
			rank = classOf(key[0])
		}
		if (size+odd)%2 == 1 {
			rank = rank*classes + classOf(key[size-1])
		}
		order[i] = uint64((rank*classes+classOf(key[0]))*classes+classOf(key[1]))<<indexBits | uint64(i)
	}
	slices.Sort(order)
	for _, ranked := range order {
		key := keys[uint32(ranked)]
		size := min(len(key), 2*lanes)
		place(key, 1<<(firstBucket[size]+dealt[size]*(firstBucket[size+1]-firstBucket[size])/total[size]))
		dealt[size]++
	}
}

// markPortable sets a bit in marks for each place in text at which a key may
// start. It defines what the vector code does.
func (f *filter) markPortable(text []byte, marks []uint32) {
	a, b, c := &f[pairAt(text, 0)], &f[pairAt(text, 2)], &f[pairAt(text, 4)]
	for i := range marks {
		var found uint32
		next := text[block*i+6:][:block]
		for pos := 0; pos < block; pos += 2 {
			d := &f[pairAt(next, pos)]
			if ^(a[0][3] | b[0][2] | c[0][1] | d[0][0]) != 0 {
				found |= 1 << pos
			}
			if ^(a[1][3] | b[1][2] | c[1][1] | d[1][0]) != 0 {
				found |= 2 << pos
			}
			a, b, c = b, c, d
		}
		marks[i] = found
	}
}
